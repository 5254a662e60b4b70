"""Flags that mean the same in every command."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from shlex import join
from typing import TYPE_CHECKING, Annotated, Any

import typer

from partition_gate_dagster.errors import UsageError

if TYPE_CHECKING:
    from partition_gate_dagster.project.project import Project


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date such as 2026-09-22") from None


def date_option(flag: str, help_text: str) -> object:
    return typer.Option(flag, parser=_date, metavar="DATE", help=help_text)


_HERE = Path()

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]
Batch = Annotated[str, typer.Option("--batch", metavar="BATCH", help="The batch's id.")]
Batches = Annotated[list[str] | None, typer.Option("--batch", metavar="BATCH", help="A batch's id. Repeat for more.")]
Tenants = Annotated[list[str] | None, typer.Option("--tenant", metavar="TENANT", help="A tenant. Repeat for more.")]
OneDate = Annotated[date | None, date_option("--date", "One business date.")]
FromDate = Annotated[date | None, date_option("--from", "The first business date.")]
ToDate = Annotated[date | None, date_option("--to", "The last business date.")]
By = Annotated[str, typer.Option("--by", metavar="NAME", help="Who answers for this.")]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why.")]


@dataclass(frozen=True)
class Place:
    """The project, target and feed as the user named them, which the commands that we suggest repeat."""

    project: Path = _HERE
    feed: str | None = None
    target: str | None = None
    profiles_dir: Path | None = None

    def open(self) -> "Project":
        from partition_gate_dagster.project.project import Project

        return Project(self.project, self.target, self.profiles_dir)

    def command(self, *arguments: str) -> str:
        flags = {
            "--project": None if self.project == _HERE else self.project,
            "--target": self.target,
            "--profiles-dir": self.profiles_dir,
            "--feed": self.feed,
        }
        where = [word for flag, value in flags.items() if value for word in (flag, str(value))]
        return join(["partition-gate", *arguments, *where])


def _place(
    project: Annotated[Path, typer.Option("--project", metavar="DIR", help="The dbt project.")] = _HERE,
    target: Annotated[str | None, typer.Option("--target", metavar="NAME", help="The dbt profile's target.")] = None,
    profiles_dir: Annotated[
        Path | None, typer.Option("--profiles-dir", metavar="DIR", help="The folder that holds profiles.yml.")
    ] = None,
    feed: Annotated[
        list[str] | None, typer.Option("--feed", metavar="FEED", help="The feed, where there are several.")
    ] = None,
) -> Place:
    if feed and len(feed) > 1:
        raise UsageError(f"This command takes one --feed, and was given {len(feed)}: {', '.join(feed)}.")
    return Place(project, feed[0] if feed else None, target, profiles_dir)


def with_place(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of `_place`, and pass it what they say as its `place` argument."""
    flags = signature(_place).parameters

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        place = _place(**{name: arguments.pop(name) for name in flags})
        command(place=place, **arguments)

    # Typer reads a command's flags from its signature and annotations.
    own = [parameter for parameter in signature(command).parameters.values() if parameter.name != "place"]
    parameters = [*own, *flags.values()]
    with_flags.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags
