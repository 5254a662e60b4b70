"""Runs dbt in this process. dbt takes seconds to import, so it is imported only when it is asked to run."""

import gc
import logging
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from filelock import FileLock

from partition_gate_dagster.errors import UsageError

# dbt's own Manifest, which has nothing to do with a producer's. It is typed loosely: dbt publishes no types for it.
DbtGraph = Any

CACHE_PATIENCE_SECONDS = 30

_NOT_UTF8 = ". A seed or model is not UTF-8. Save it as UTF-8; `partition-gate init` names a roster that is not."
_QUIET = (
    "--no-send-anonymous-usage-stats",
    "--no-version-check",
    "--no-use-colors",
    "--log-level=none",
    "--log-level-file=none",
)
# dbt keeps its flags, adapters and working directory in globals.
_one_at_a_time = threading.RLock()
# Importing dbt-trino logs a remark on OAuth, whichever method is in use.
logging.getLogger("trino.auth").setLevel(logging.WARNING)


@dataclass(frozen=True)
class Target:
    """One target of a dbt profile, on any adapter. This is enough to run dbt."""

    directory: Path
    name: str
    target: str

    @property
    def adapter(self) -> str | None:
        """Its `type`, where that is known before dbt has parsed the project."""
        return None


@dataclass(frozen=True)
class Invocation:
    """How one dbt command ended. `error` is set where dbt stopped before it had results."""

    success: bool
    error: str | None
    result: Any

    @property
    def results(self) -> list[Any]:
        """One result for each node that dbt ran."""
        return list(getattr(self.result, "results", ()))

    def failures(self) -> list[str]:
        """Say what went wrong, a line for each node that errored."""
        if self.error:
            return [self.error]
        return [
            f"{result.node.name}: {summary(result.message)}"
            for result in self.results
            if str(result.status) in ("error", "runtime error")
        ]


class Dbt:
    def __init__(self, project_dir: Path, profile: Target) -> None:
        self.project_dir = project_dir
        self.profile = profile
        self.cache_dir = project_dir / "target" / "partition_gate"

    def parse(self, *arguments: str) -> DbtGraph:
        """Parse the project. The cache is the gate's own, so the user's commands neither disturb nor lose theirs."""
        with self._cache() as cache:
            parsed = self.invoke(["parse", "--no-write-json", *arguments], target_path=cache)
        if not parsed.success:
            undecodable = "codec can't decode" in str(parsed.error)
            raise UsageError(f"dbt cannot parse {self.project_dir}: {parsed.error}{_NOT_UTF8 if undecodable else ''}")
        return parsed.result

    def invoke(
        self, arguments: Sequence[str], *, target_path: Path, graph: DbtGraph = None, timezone: str = "UTC"
    ) -> Invocation:
        """Run a dbt command, over an already parsed graph if one is given."""
        places = {
            "project-dir": self.project_dir,
            "profiles-dir": self.profile.directory,
            "profile": self.profile.name,
            "target": self.profile.target,
            "target-path": target_path,
            "log-path": target_path,
        }
        command = [*arguments, *_QUIET, *(f"--{flag}={value}" for flag, value in places.items())]
        # libpq reads these, so they reach every connection that dbt opens.
        session = {"PGTZ": timezone, "PGDATESTYLE": "ISO, YMD", "PGCLIENTENCODING": "UTF8"}
        with (
            _one_at_a_time,
            _collector_paused(),
            _environment(session),
            _checking_certificates(graph.metadata.adapter_type if graph else self.profile.adapter),
            chdir(self.project_dir),
        ):
            done = _runner(graph).invoke(command)
        if isinstance(done.exception, KeyboardInterrupt):
            raise done.exception
        return Invocation(done.success, summary(done.exception) if done.exception else None, done.result)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep other threads from running dbt, so that the adapter of the last command stays usable."""
        with _one_at_a_time, chdir(self.project_dir):
            yield

    @contextmanager
    def _cache(self) -> Iterator[Path]:
        cache = self.cache_dir
        try:
            cache.mkdir(parents=True, exist_ok=True)
            lock = FileLock(cache / "parse.lock").acquire(CACHE_PATIENCE_SECONDS)
        except OSError:
            # The project is read-only, as in many containers, or a frozen gate has the cache: parse from the start.
            with tempfile.TemporaryDirectory(prefix="partition-gate-") as scratch:
                yield Path(scratch)
        else:
            with lock:
                yield cache


def render_profile_value(key: str, value: str) -> Any:
    """Evaluate one value of a profile with all that dbt offers there."""
    with _one_at_a_time, _collector_paused():
        from dbt.config.renderer import ProfileRenderer
        from dbt_common.context import set_invocation_context

        set_invocation_context(os.environ)
        try:
            return ProfileRenderer({}).render_value(value, (key,))
        except Exception as error:  # an expression can raise anything
            raise UsageError(summary(error.__cause__ or error)) from None


def trino_connection(output: Mapping[str, Any], timezone: str) -> Any:
    """Open a client as dbt-trino would for that output of a profile, with whichever `method` it names."""
    with _one_at_a_time, _collector_paused():
        from dbt.adapters.trino.connections import TrinoConnectionManager, TrinoCredentialsFactory

        # Left unset, dbt-trino would not check the server's certificate.
        settings = {"cert": True, **output, "timezone": timezone}
        try:
            credentials = TrinoCredentialsFactory.from_dict(settings)
        except Exception as error:  # its words may quote the password
            raise UsageError(f"dbt-trino refuses the profile ({type(error).__name__}). Try `dbt debug`.") from None
        return TrinoConnectionManager.open(SimpleNamespace(state="init", credentials=credentials)).handle.handle


def read_graph(path: Path) -> DbtGraph:
    """Read a manifest.json that dbt wrote earlier. This needs no profile."""
    with _collector_paused():
        from dbt.artifacts.schemas.manifest import WritableManifest
        from dbt.contracts.graph.manifest import Manifest

        try:
            return Manifest.from_writable_manifest(WritableManifest.read_and_check_versions(str(path)))
        except Exception as error:  # dbt has no one error for a file that is not what it wrote
            raise UsageError(f"Cannot read {path}: {summary(error)[:300]} Write it again with `dbt parse`.") from None


def summary(message: object) -> str:
    """Put a dbt error on one line, without the statement that it quotes."""
    text = re.split(r"\n\s*(?:LINE \d+:|DETAIL:|CONTEXT:|compiled code at)", str(message))[0]
    return " ".join(text.split())


def _runner(graph: DbtGraph) -> Any:
    from dbt.cli.main import dbtRunner
    from dbt_common.behavior_flags import BehaviorFlagRendered

    # To label a warning that the gate never shows, dbt inspects every frame of the stack against every loaded
    # module, several times a command. Under Dagster's deep stack that takes longer than the command itself.
    BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt")
    return dbtRunner(manifest=graph)


@contextmanager
def _collector_paused() -> Iterator[None]:
    # dbt allocates millions of objects that all survive; looking through them costs a third of its time.
    was_on, importing = gc.isenabled(), "dbt.cli.main" not in sys.modules
    gc.disable()
    try:
        yield
    finally:
        if importing:
            # dbt's modules stay for good, so the collector need not start by catching up on them.
            gc.freeze()
        if was_on:
            gc.enable()


@contextmanager
def _checking_certificates(adapter: str | None) -> Iterator[None]:
    """Make dbt-trino check the server's certificate where the profile has no `cert`. By itself it would not."""
    if adapter != "trino":
        yield
        return
    from dbt.adapters.trino.connections import TrinoConnectionManager

    manager: Any = TrinoConnectionManager
    as_shipped = manager.__dict__["open"]

    def checked(cls: type, connection: Any) -> Any:
        if connection.credentials.cert is None:
            connection.credentials.cert = True
        return as_shipped.__func__(cls, connection)

    manager.open = classmethod(checked)
    try:
        yield
    finally:
        manager.open = as_shipped


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
