"""A private PostgreSQL server for the demo and the tests."""

import hashlib
import os
import pwd
import secrets
import shutil
import socket
import stat
import subprocess
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg2
from filelock import FileLock
from platformdirs import user_cache_path

from partition_gate_dagster.demo.postgres_binaries import find_binaries, install_binaries
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.templates import render

USER = "gate"


class LocalPostgres:
    """A server whose state belongs to one folder. It listens on loopback alone, and asks for a password.

    PostgreSQL will not run as root. For root it runs as an unprivileged user, who may not be able to reach the
    folder, so the data then lives under /var/tmp.
    """

    def __init__(self, folder: Path, say: Callable[[str], None] = lambda _: None) -> None:
        self.folder = folder.resolve()
        self._say = say
        self._account = _unprivileged_account() if os.geteuid() == 0 else None
        name = hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:12]
        self._home = _ROOTS_PLACE / name if self._account else self.folder / "server"
        self._data = self._home / "data"

    @property
    def running(self) -> bool:
        return (self._data / "postmaster.pid").exists() and self._pg_ctl("status").returncode == 0

    def start(self, *, durable: bool = True) -> None:
        """Start the server unless it runs, creating it first if need be."""
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.folder / "start.lock"):
            if self.running:
                return
            if not (self._data / "PG_VERSION").exists() or not (self.folder / "password").exists():
                self._create()
            port = self._port_to_use()
            options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c max_connections=200"
            options += "" if durable else " -c fsync=off -c full_page_writes=off"
            log = self._home / "server.log"
            if self._pg_ctl("start", "--wait", "--log", log, "--options", options).returncode:
                said = log.read_text(errors="replace").strip().splitlines()[-3:] if log.exists() else []
                raise GateError(f"The local PostgreSQL did not start. {log} says: {' '.join(said)}")
            (self.folder / "port").write_text(str(port))

    def stop(self, mode: str = "fast") -> None:
        if self.running:
            self._pg_ctl("stop", "--wait", "--mode", mode)

    def destroy(self) -> None:
        """Stop the server and delete its data."""
        self.stop("immediate")
        shutil.rmtree(self._home, ignore_errors=True)

    def environment(self, database: str = "postgres") -> dict[str, str]:
        """Return the variables with which libpq, and the profile that `init` writes, reach a database."""
        return {
            "PGHOST": "127.0.0.1",
            "PGPORT": (self.folder / "port").read_text(),
            "PGUSER": USER,
            "PGPASSWORD": (self.folder / "password").read_text(),
            "PGDATABASE": database,
        }

    def create_database(self, name: str) -> None:
        """Create a database unless it exists."""
        reach = self.environment()
        parameters: dict[str, Any] = {key: reach[f"PG{key.upper()}"] for key in ("host", "port", "user", "password")}
        with closing(psycopg2.connect(**parameters, dbname="postgres")) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(render("select datname from pg_database where datname = {{ name }}", name=name))
            if not cursor.rowcount:
                cursor.execute(render("create database {{ name | identifier }}", name=name))

    def _create(self) -> None:
        if self._account:
            _claim_roots_place()
        self.destroy()
        self._home.mkdir(mode=0o700)
        password = secrets.token_urlsafe(24)
        handed_over = self._home / "password"
        for path in (self.folder / "password", handed_over):
            path.touch(mode=0o600)
            path.write_text(password)
        if self._account:
            for path in (handed_over, self._home):
                os.chown(path, self._account.pw_uid, self._account.pw_gid)
        done = self._call(
            self._binaries() / "initdb",
            *("--pgdata", self._data, "--username", USER, "--pwfile", handed_over),
            *("--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"),
        )
        handed_over.unlink()
        if done.returncode:
            raise GateError(f"Cannot create a local PostgreSQL in {self._data}: {done.stderr.strip()}")

    def _port_to_use(self) -> int:
        """Keep the last port where it is free, so that clients find the server again."""
        remembered = self.folder / "port"
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("127.0.0.1", int(remembered.read_text())))
            except (OSError, ValueError):
                probe.bind(("127.0.0.1", 0))
            return int(probe.getsockname()[1])

    def _binaries(self) -> Path:
        version_file = self._data / "PG_VERSION"
        major = int(version_file.read_text()) if version_file.exists() else None
        cache = _ROOTS_PLACE / "cache" if self._account else user_cache_path("partition-gate")
        return find_binaries(major, self._can_run) or install_binaries(major, cache, self._say)

    def _can_run(self, binaries: Path) -> bool:
        try:
            return self._call(binaries / "postgres", "--version").returncode == 0
        except OSError:
            return False

    def _pg_ctl(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return self._call(self._binaries() / "pg_ctl", "--pgdata", self._data, *arguments)

    def _call(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        account: dict[str, Any] = {}
        if self._account:
            account = {"user": self._account.pw_uid, "group": self._account.pw_gid, "extra_groups": []}
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        return subprocess.run(
            command,
            cwd="/",
            env={**environment, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
            **account,
        )


_ROOTS_PLACE = Path("/var/tmp/partition-gate-root")


def _claim_roots_place() -> None:
    """Make root's folder under /var/tmp, and refuse one that somebody else put there."""
    _ROOTS_PLACE.mkdir(exist_ok=True)
    found = _ROOTS_PLACE.lstat()
    if found.st_uid != 0 or not stat.S_ISDIR(found.st_mode):
        raise GateError(f"{_ROOTS_PLACE} is not a folder of root's. Remove it, and run again.")
    _ROOTS_PLACE.chmod(0o755)


def _unprivileged_account() -> pwd.struct_passwd:
    for name in ("postgres", "nobody"):
        try:
            return pwd.getpwnam(name)
        except KeyError:
            continue
    raise GateError("PostgreSQL will not run as root, and there is no user `postgres` or `nobody` to run it as.")
