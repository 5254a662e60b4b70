"""A private Trino cluster for the demo and the tests: a coordinator and two workers, with Iceberg on local files."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import requests
import trino
from filelock import FileLock
from platformdirs import user_cache_path

from partition_gate_dagster.demo.conda_forge import install_once
from partition_gate_dagster.errors import GateError

VERSION = 434
CATALOG = "lake"
COORDINATOR = "coordinator"
WORKERS = ("worker_1", "worker_2")
_NODES = (COORDINATOR, *WORKERS)
_PATIENCE_SECONDS = 900

_JVM = (
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:ReservedCodeCacheSize=256M",
    "-Djdk.attach.allowAttachSelf=true",
    "-Dfile.encoding=UTF-8",
    "-Duser.timezone=UTC",
    # Trino starts Java's management agent, which would listen on every address.
    "-Dcom.sun.management.jmxremote.host=127.0.0.1",
)
# Compiling less starts far sooner, and runs large queries slower.
_SMALL = ("-Xmx1536M", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
_LARGE = ("-Xmx4G", "-XX:+UseG1GC", "-XX:G1HeapRegionSize=32M")


class LocalTrino:
    """A cluster whose state belongs to one folder. It listens on loopback alone, and asks for no password."""

    # Loading the other connectors would take most of the start.
    _PLUGINS: tuple[str, ...] = ("iceberg",)

    def __init__(self, folder: Path, say: Callable[[str], None] = lambda _: None, *, large: bool = False) -> None:
        self.folder = folder.resolve()
        self._say, self._large = say, large
        self._prefix = user_cache_path("partition-gate") / f"trino-{VERSION}"

    @property
    def port(self) -> int:
        return int((self.folder / "port").read_text())

    def environment(self) -> dict[str, str]:
        """Return the variables with which the example's profile reaches the cluster."""
        return {"TRINO_HOST": "127.0.0.1", "TRINO_PORT": str(self.port)}

    def start(self) -> None:
        """Start each node that does not run, and wait until both workers take work."""
        news = f"Installing Trino {VERSION} and Java from conda-forge into {self._prefix} (1 GB)."
        install_once(f"trino-server {VERSION}.*", self._prefix, lambda: self._say(news))
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.folder / "start.lock"):
            stopped = [node for node in _NODES if not self._runs(node)]
            if COORDINATOR in stopped:
                self._say("Starting a Trino coordinator and two workers, which takes about a minute.")
                self.stop()
                stopped = list(_NODES)
            for node, port in zip(stopped, _free_ports(len(stopped)), strict=True):
                self._configure(node, port)
                self._launcher(node, "start")
            self._wait()

    def kill(self, node: str) -> None:
        if self._runs(node):
            self._launcher(node, "kill")

    def stop(self) -> None:
        """A node holds nothing that is not in the files, so it need not be asked nicely."""
        for node in _NODES:
            self.kill(node)

    def destroy(self) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _configure(self, node: str, port: int) -> None:
        if node == COORDINATOR:
            (self.folder / "port").write_text(str(port))
        plugins = self.folder / "plugin"
        plugins.mkdir(exist_ok=True)
        for name in self._PLUGINS:
            (plugins / name).unlink(missing_ok=True)
            (plugins / name).symlink_to(self._prefix / "opt/trino-server/plugin" / name)
        (self.folder / "lake").mkdir(exist_ok=True)
        for name, lines in self._files(node, port).items():
            path = self.folder / node / "etc" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("\n".join(lines) + "\n")

    def _files(self, node: str, port: int) -> dict[str, list[str]]:
        return {
            "jvm.config": [*(_LARGE if self._large else _SMALL), *_JVM],
            "node.properties": [
                *(f"node.id={node}", "node.environment=partition_gate"),
                *("node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1"),
            ],
            "config.properties": [
                f"coordinator={str(node == COORDINATOR).lower()}",
                *(["node-scheduler.include-coordinator=false", "web-ui.enabled=false"] if node == COORDINATOR else []),
                f"http-server.http.port={port}",
                "http-server.log.enabled=false",
                f"discovery.uri=http://127.0.0.1:{self.port}",
                f"plugin.dir={self.folder / 'plugin'}",
                # By default a query waits five minutes for a worker that has died.
                "query.remote-task.max-error-duration=30s",
            ],
            f"catalog/{CATALOG}.properties": [
                "connector.name=iceberg",
                "iceberg.catalog.type=TESTING_FILE_METASTORE",
                f"hive.metastore.catalog.dir=file://{self.folder / 'lake'}",
            ],
        }

    def _wait(self) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._is_ready():
            for node in _NODES:
                if not self._runs(node) or time.monotonic() > deadline:
                    self.stop()
                    raise GateError(f"The local Trino did not start. See {self.folder / node / 'var/log/server.log'}.")
            time.sleep(2)

    def _is_ready(self) -> bool:
        connection = trino.dbapi.Connection("127.0.0.1", self.port, "gate", max_attempts=1)
        with (
            closing(connection),
            suppress(trino.exceptions.Error, trino.exceptions.HttpError, requests.RequestException),
        ):
            nodes = connection.cursor().execute(
                "select node_id, http_uri from system.runtime.nodes where state = 'active'"
            )
            addresses = dict(nodes.fetchall())
            answers = [requests.get(f"{address}/v1/info", timeout=30).json() for address in addresses.values()]
            return set(addresses) == set(_NODES) and not any(answer["starting"] for answer in answers)
        return False

    def _runs(self, node: str) -> bool:
        return (self.folder / node / "var/run/launcher.pid").exists() and self._launcher(node, "status") == 0

    def _launcher(self, node: str, command: str) -> int:
        home = self.folder / node
        launcher = self._prefix / "opt/trino-server/bin/launcher.py"
        return subprocess.run(
            [sys.executable, launcher, command, "--etc-dir", home / "etc", "--data-dir", home],
            env={**os.environ, "PATH": f"{self._prefix / 'bin'}{os.pathsep}{os.defpath}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            check=False,
        ).returncode


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
