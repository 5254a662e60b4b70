"""One cluster serves all these tests. Name a folder in TRINO_TEST_CLUSTER, and it is kept running there afterwards."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.forked import Forked
from tests.trino.guarded_trino import GuardedTrino
from tests.trino.lake import Lake


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    kept = os.environ.get("TRINO_TEST_CLUSTER")
    cluster = GuardedTrino(Path(kept) if kept else tmp_path_factory.mktemp("trino"), print)
    try:
        cluster.start()
        yield cluster
    finally:
        if not kept:
            cluster.destroy()


@pytest.fixture(scope="session")
def open_lake(cluster, postgres, open_lab):
    postgres.create_database("ledger")

    @contextmanager
    def opened():
        # Test processes that share a cluster take turns, because each empties the same schemas.
        with (
            FileLock(cluster.folder / "tests.lock", is_singleton=True),
            open_lab() as lab,
            pytest.MonkeyPatch.context() as patch,
        ):
            for name, value in cluster.environment().items():
                patch.setenv(name, value)
            yield Lake(lab.directory, cluster)

    return opened


@pytest.fixture
def lake(open_lake):
    with open_lake() as opened:
        yield opened


@pytest.fixture
def fork():
    started = []

    def start(*arguments, **options):
        started.append(Forked(*arguments, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
