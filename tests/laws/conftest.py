from tests.laws import scripts


def pytest_addoption(parser):
    parser.addoption("--sample", action="store_true", help="Play only the fixed sample of the histories.")
    parser.addoption("--history", action="append", help="Play only this history, as a failure prints it.")


def pytest_generate_tests(metafunc):
    if "script" in metafunc.fixturenames:
        if histories := metafunc.config.getoption("history"):
            chosen = [scripts.alone(history) for history in histories]
        else:
            chosen = scripts.sample() if metafunc.config.getoption("sample") else scripts.everything()
        metafunc.parametrize("script", chosen, ids=[script.name for script in chosen])


def pytest_collection_modifyitems(config, items):
    if config.getoption("history"):
        items[:] = [item for item in items if "script" in item.fixturenames]
