"""Each test process has one PostgreSQL server and one project folder, emptied for every test that asks for a lab."""

import gc
import inspect
import os
import shutil
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from partition_gate_dagster.demo.local_postgres import LocalPostgres
from tests.support.lab import LANDING_SQL, Lab
from tests.support.quick_dbt import quick_dbt

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# What these test is dbt's part, so dbt itself runs every command. Any other test can ask with the `real_dbt` marker.
_REAL_DBT = (
    "acceptance/test_celery.py",
    "acceptance/test_demo.py",
    "acceptance/test_faults.py",
    "adapters/",
    "dagster_graph/test_models.py",
    "dagster_graph/test_other_projects.py",
    "integration/test_doctor.py",
    "integration/test_fingerprint.py",
    "integration/test_how_to.py",
    "integration/test_init.py",
    "integration/test_no_way_round.py",
    "integration/test_profile.py",
    "integration/test_row_security.py",
    "integration/test_row_tests.py",
    "integration/test_targets.py",
    "trino/",
)
# These need only PostgreSQL, so `make test` runs them.
_NO_BROWSER_OR_DAEMON = ("acceptance/test_faults.py", "acceptance/test_upgrade.py")

_DROP_EVERYTHING = """
select pg_terminate_backend(pid, 5000) from pg_stat_activity
where datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend';
do $$ declare name text; begin
    for name in select nspname from pg_namespace where nspname !~ '^(pg_|information_schema$|public$)' loop
        execute format('drop schema %I cascade', name);
    end loop;
end $$;
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        name = Path(os.path.relpath(item.path, Path(__file__).parent)).as_posix()
        if name.startswith(_REAL_DBT):
            item.add_marker("real_dbt")
        if (name.startswith("acceptance/") and name not in _NO_BROWSER_OR_DAEMON) or _opens_a_browser(item):
            item.add_marker("acceptance")


def _opens_a_browser(item):
    fixtures = [definitions[-1].func for definitions in item._fixtureinfo.name2fixturedefs.values()]
    return any("browser_page" in inspect.unwrap(one).__code__.co_names for one in (item.function, *fixtures))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    quick = "open_lab" in item.fixturenames and not item.get_closest_marker("real_dbt")
    with quick_dbt() if quick else nullcontext():
        return (yield)


@pytest.fixture(scope="session", autouse=True)
def _own_environment():
    """Keep the developer's own database, profile and Dagster instance out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PG", "DBT_", "DAGSTER_", "PARTITION_GATE_"))]:
            patch.delenv(name)
        patch.setenv("DBT_SEND_ANONYMOUS_USAGE_STATS", "false")
        patch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
        patch.setenv("COLUMNS", "200")
        # Imported modules are most of the heap, and the collector would look through them again and again.
        gc.freeze()
        yield


@pytest.fixture(scope="session")
def _dbt_remembers():
    """dbt runs hundreds of times in one process here, so let it look for plugins and compile a template only once."""
    from dbt_common.clients.jinja import MacroFuzzEnvironment
    from dbt_common.tests import enable_test_caching

    compile_anew, compiled = MacroFuzzEnvironment.compile, {}

    def compile_once(environment, source):
        if (key := (type(environment), source)) not in compiled:
            compiled[key] = compile_anew(environment, source)
        return compiled[key]

    enable_test_caching()
    MacroFuzzEnvironment.compile = compile_once
    gc.freeze()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    server = LocalPostgres(tmp_path_factory.mktemp("postgres") / "with spaces")
    server.start(durable=False)
    server.create_database("lab")
    yield server
    server.destroy()


@pytest.fixture(scope="session")
def open_lab(postgres, tmp_path_factory, _dbt_remembers):
    """Return a context manager that gives an empty lab, for fixtures that outlive one test."""
    directory = tmp_path_factory.mktemp("lab") / "my project"
    directory.mkdir()

    @contextmanager
    def opened():
        with pytest.MonkeyPatch.context() as patch:
            for name, value in postgres.environment("lab").items():
                patch.setenv(name, value)
            # dbt's parse cache is kept: a full parse costs more than a gate run.
            for path in directory.iterdir():
                if path.name != "target":
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
            lab = Lab(directory)
            lab.sql(_DROP_EVERYTHING)
            lab.sql(LANDING_SQL)
            lab.declare()
            yield lab

    return opened


@pytest.fixture
def lab(open_lab):
    with open_lab() as opened:
        yield opened
