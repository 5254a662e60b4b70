"""`init`: adds what a folder lacks to be a working project for the feeds that its source YAML declares."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.onboarding import gate_models
from partition_gate_dagster.onboarding.layout import Layout
from partition_gate_dagster.onboarding.templates import file_text
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.profile import profiles_file, read_yaml, rendered


@dataclass
class Scaffolding:
    layout: Layout
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # The gate's own files that no longer fit the feeds or this version, and that `upgrade` replaces or removes.
    outdated: list[str] = field(default_factory=list)


def init_project(
    directory: Path, target: str | None = None, profiles_dir: Path | None = None, *, upgrade: bool = False
) -> Scaffolding:
    """Write what is missing. With `upgrade`, also bring the gate's own files up to date."""
    layout = Layout(directory)
    result = Scaffolding(layout)
    # Everything is worked out first, so that an error leaves the folder as it was.
    gate_models.refuse_shared_names(layout.feeds)
    models = {path: text for feed in layout.feeds for path, text in gate_models.models_of(feed, layout).items()}
    files = {**project_files(layout, target, profiles_dir), **_packages_file(layout.directory), **_ignore_file(layout)}
    for path, wanted in models.items():
        if not path.exists():
            files[path] = wanted
        elif (text := gate_models.brought_up_to_date(path, wanted)) and upgrade:
            files[path] = text
        elif text:
            result.outdated.append(layout.name_of(path))
    unused = [path for path in layout.model_files if path not in models and gate_models.is_ours(path)]
    (result.removed if upgrade else result.outdated).extend(map(layout.name_of, unused))
    write_files(files)
    result.written += map(layout.name_of, files)
    try:
        for path in unused if upgrade else ():
            path.unlink()
        _install_package(layout.directory, upgrade, result)
    except OSError as error:
        raise UsageError(f"Cannot change {error.filename}: {error.strerror}.") from None
    return result


def write_files(files: Mapping[Path, str]) -> None:
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", errors="surrogateescape", newline="")
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename}: {error.strerror}.") from None


def project_files(layout: Layout, target: str | None, profiles_dir: Path | None) -> dict[Path, str]:
    """Return dbt_project.yml and profiles.yml, where the project lacks them."""
    files = {}
    name = re.sub(r"\W+", "_", layout.directory.name, flags=re.ASCII).strip("_").lower()
    if not name[:1].isalpha() or len(name) < 2 or name in ("dbt", "partition_gate") or yaml.safe_load(name) != name:
        name = f"gated_{name}".rstrip("_")
    if not layout.project_file.exists():
        files[layout.project_file] = file_text("dbt_project.yml", name=name)
    profile = rendered(layout.project.get("profile", name), layout.project_file)
    in_use = profiles_file(layout.directory, profiles_dir)
    new = in_use if profiles_dir else layout.directory / "profiles.yml"
    if not new.exists() and not (in_use.exists() and profile in read_yaml(in_use)):
        files[new] = file_text("profiles.yml", name=profile, target=target or "default")
    return files


def _packages_file(directory: Path) -> dict[Path, str]:
    """Add our package to dbt's list, leaving every line of the user's as it is."""
    entry = {"local": dbt_package.VENDORED.as_posix()}
    path = directory / "dependencies.yml"
    if not (path.exists() and "packages" in read_yaml(path)):
        path = directory / "packages.yml"
    text = path.read_bytes().decode("utf-8") if path.exists() else ""
    before = read_yaml(path) if path.exists() else {}
    listed = before.get("packages") or []
    if entry in listed:
        return {}
    newline = "\r\n" if "\r\n" in text else "\n"
    if "packages" not in before:
        text += (newline if text and not text.endswith("\n") else "") + f"packages:{newline}"
    first_item = re.search(r"^\ufeff?packages:.*\n(?:\s*(?:#.*)?\n)*( *)-", text, re.MULTILINE)
    line = f"{first_item[1] if first_item else '  '}- local: {entry['local']}"
    heading = r"^(\ufeff?packages:)(?: *\[ *\])?([^\r\n]*)"
    changed = re.sub(heading, lambda found: f"{found[1]}{found[2]}{newline}{line}", text, count=1, flags=re.MULTILINE)
    try:
        if yaml.safe_load(changed) == {**before, "packages": [entry, *listed]}:
            return {path: changed}
    except yaml.YAMLError:
        pass
    raise UsageError(f"Add `{line.strip()}` to the packages in {path}, and run `partition-gate init` again.")


def _ignore_file(layout: Layout) -> dict[Path, str]:
    """Keep the bundles out of git: each run adds one, and it names tenants."""
    path = layout.directory / ".gitignore"
    text = path.read_bytes().decode("utf-8", "surrogateescape") if path.exists() else ""
    named = {line.strip().strip("!/*") for line in text.splitlines()}
    stores = (feed.settings.evidence for feed in layout.feeds if "://" not in feed.settings.evidence)
    folders = [layout.name_of(layout.directory / Path(store).expanduser()) for store in stores]
    inside = [folder for folder in dict.fromkeys(folders) if folder.partition("/")[0] not in (".", "..")]
    wanted = [f"/{folder}/" for folder in inside if folder not in named]
    if not wanted:
        return {}
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = [""] if text and not text.endswith("\n") else []
    lines += wanted if text else ["/target/", "/dbt_packages/", "/logs/", ".user.yml", *wanted]
    return {path: text + newline.join(lines) + newline}


def _install_package(directory: Path, upgrade: bool, result: Scaffolding) -> None:
    vendored, installed = directory / dbt_package.VENDORED, dbt_package.installed_at(directory)
    # Where it cannot link, `dbt deps` makes a second copy.
    if dbt_package.files_out_of_step(vendored) or (installed.exists() and dbt_package.files_out_of_step(installed)):
        if upgrade or not vendored.exists():
            dbt_package.vendor(directory)
            result.written.append(f"{dbt_package.VENDORED}/")
        else:
            result.outdated.append(f"{dbt_package.VENDORED}/")
    dbt_package.link(directory)
