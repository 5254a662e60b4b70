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


def date_span(first: date | None, last: date | None) -> tuple[date, date] | None:
    if (first is None) != (last is None):
        raise UsageError("--from and --to go together.")
    return (first, last) if first and last else None


_HERE = Path()

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]
Batch = Annotated[str, typer.Option("--batch", metavar="BATCH", help="The batch's id.")]
Batches = Annotated[list[str] | None, typer.Option("--batch", metavar="BATCH", help="A batch's id. Repeat for more.")]
Tenants = Annotated[list[str] | None, typer.Option("--tenant", metavar="TENANT", help="A tenant. Repeat for more.")]
OneDate = Annotated[date | None, date_option("--date", "One business date.")]
FromDate = Annotated[date | None, date_option("--from", "The first business date.")]
ToDate = Annotated[date | None, date_option("--to", "The last business date.")]
AllFeeds = Annotated[bool, typer.Option("--all", help="Every feed of the project.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")]
By = Annotated[str, typer.Option("--by", metavar="NAME", help="Who answers for this.")]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why.")]


@dataclass(frozen=True)
class Place:
    """The project, target and feed as the user named them, which the commands that we suggest repeat."""

    project: Path = _HERE
    feed: str | None = None
    target: str | None = None
    profiles_dir: Path | None = None
    # For the commands that take several.
    feeds: tuple[str, ...] = ()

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
    feeds = tuple(feed or ())
    return Place(project, feeds[0] if len(feeds) == 1 else None, target, profiles_dir, feeds)


def with_places(command: Callable[..., None]) -> Callable[..., None]:
    """As `with_place`, for a command that takes several --feed."""
    return with_place(command, several_feeds=True)


def with_place(command: Callable[..., None], *, several_feeds: bool = False) -> Callable[..., None]:
    """Give a command the flags of `_place`, and pass it what they say as its `place` argument."""
    flags = signature(_place).parameters

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        place = _place(**{name: arguments.pop(name) for name in flags})
        if len(place.feeds) > 1 and not several_feeds:
            raise UsageError(
                f"This command takes one --feed, and was given {len(place.feeds)}: {', '.join(place.feeds)}."
            )
        command(place=place, **arguments)

    # Typer reads a command's flags from its signature and annotations.
    own = [parameter for parameter in signature(command).parameters.values() if parameter.name != "place"]
    parameters = [*own, *flags.values()]
    with_flags.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags
