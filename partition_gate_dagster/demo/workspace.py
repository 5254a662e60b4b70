"""The demo's folder: its PostgreSQL server, its Dagster instance and its dbt project."""

import os
import shlex
import shutil
import sysconfig
from collections.abc import Callable
from pathlib import Path

from partition_gate_dagster.demo.local_postgres import LocalPostgres
from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.onboarding.scaffold import init_project
from partition_gate_dagster.project.project import Project

PROJECT_VARIABLE = "PARTITION_GATE_DEMO_PROJECT"

_HERE = Path(__file__).parent
_MARK = "partition-gate-demo"


def example_project() -> Path:
    """Return the example project: inside an installed wheel, or beside the package in a checkout."""
    return next(path for path in (_HERE / "project", _HERE.parent.parent / "dbt_project") if path.is_dir())


class Workspace:
    """Everything that the demo makes is under `directory`, except the server's data when it is run as root."""

    def __init__(
        self, directory: Path, project: Path | None = None, say: Callable[[str], None] = lambda _: None
    ) -> None:
        """Without a `project`, the demo works on its own copy of the example."""
        self.directory = directory.expanduser().resolve()
        self._own_project = project is None
        self.project_dir = self.directory / "project" if project is None else project.resolve()
        self._say = say
        self.server = LocalPostgres(self.directory / "postgres", say)

    @property
    def exists(self) -> bool:
        return (self.directory / _MARK).exists()

    def start(self) -> Project:
        """Create what is missing, start the server, and point this process and its children at both."""
        if not self.exists and self.directory.exists() and (self.directory.is_file() or any(self.directory.iterdir())):
            raise UsageError(f"{self.directory} is in use. Give the demo a folder of its own with --dir.")
        (self.directory / "dagster").mkdir(parents=True, exist_ok=True)
        (self.directory / _MARK).touch()
        shutil.copyfile(_HERE / "dagster.yaml", self.directory / "dagster" / "dagster.yaml")
        if self._own_project and not self.project_dir.exists():
            self._copy_example()
        environment = self._start_servers()
        for name in [name for name in os.environ if name.startswith(("PG", "DBT_"))]:
            del os.environ[name]
        os.environ.update(environment)
        script = self.directory / "env"
        script.touch(mode=0o600)
        exports = [f"export {name}={shlex.quote(value)}" for name, value in environment.items()]
        script.write_text(
            "\n".join([*exports, f'export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"', ""])
        )
        if self._own_project:
            init_project(self.project_dir, upgrade=True)
        project = Project(self.project_dir)
        reached = [str(project.profile.parameters[name]) for name in ("host", "port")]
        if reached != [environment["PGHOST"], environment["PGPORT"]]:
            raise UsageError(
                f"The profile of {self.project_dir} leads to {project.profile.address}, not to the demo's own server. "
                "Leave out --project."
            )
        return project

    def stop(self) -> None:
        self.server.stop()

    def reset(self) -> None:
        """Stop the servers, and delete all that the demo made."""
        if self.exists:
            self.stop()
            self.server.destroy()
            shutil.rmtree(self.directory)

    def _copy_example(self) -> None:
        made = shutil.ignore_patterns("target", "logs", "dbt_packages", "vendor", "evidence", "__pycache__", ".*")
        shutil.copytree(example_project(), self.project_dir, ignore=made, copy_function=shutil.copyfile)

    def _start_servers(self) -> dict[str, str]:
        """Return the variables with which they are reached."""
        self.server.start()
        for database in ("warehouse", "dagster"):
            self.server.create_database(database)
        reach = self.server.environment("warehouse")
        return {
            **reach,
            # libpq takes the password from PGPASSWORD, so the URL, which Dagster shows, has none.
            "DAGSTER_POSTGRES_URL": "postgresql+psycopg2://{PGUSER}@{PGHOST}:{PGPORT}/dagster".format(**reach),
            "DAGSTER_HOME": str(self.directory / "dagster"),
            "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
            "PARTITION_GATE_EVIDENCE": str(self.directory / "evidence"),
            PROJECT_VARIABLE: str(self.project_dir),
        }
