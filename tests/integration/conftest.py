import pytest

from tests.support.inboxes import webhooks


@pytest.fixture
def inbox():
    with webhooks() as server:
        yield server


@pytest.fixture
def tell(inbox, monkeypatch):
    """Point a variable, named by its ending, at paths of the inbox."""

    def configure(ending, *paths):
        urls = " ".join(f"http://{inbox.address}{path}" for path in paths)
        monkeypatch.setenv(f"PARTITION_GATE_ALERTS{ending}", urls)

    return configure
