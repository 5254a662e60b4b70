"""The files that `init` writes."""

import json
import re
from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined


def as_yaml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {as_yaml(inner)}" for key, inner in value.items()) + "}"
    bare = isinstance(value, str) and re.fullmatch(r"\w+(::\w+)?", value) and yaml.safe_load(value) == value
    return str(value) if bare else json.dumps(value, ensure_ascii=False)


# The files are themselves Jinja for dbt, so ours has other delimiters.
_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "scaffold_templates"),
    undefined=StrictUndefined,
    variable_start_string="<<",
    variable_end_string=">>",
    keep_trailing_newline=True,
)
_templates.filters["yaml"] = as_yaml


def file_text(template: str, /, **values: object) -> str:
    return _templates.get_template(f"{template}.jinja").render(values)
