"""The `partition_gate` block of a dbt source table."""

import re
import zoneinfo
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from partition_gate_dagster import durations
from partition_gate_dagster.errors import UsageError, suggest

# It is also a dbt model's name and a file's, and must leave room for `_current` within PostgreSQL's 63 bytes.
MODEL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,54}")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_PERCENTAGE = r"\s*((?:100|[0-9]{1,2})(?:\.[0-9]{1,9})?)\s*%\s*"


def _model_name(name: str) -> str:
    if not MODEL_NAME.fullmatch(name):
        raise ValueError(f"`{name}` must be at most 55 letters, digits and underscores, with no schema before it")
    return name


def _timezone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"`{name}` is not a time zone. {suggest(name, zoneinfo.available_timezones())}") from None
    return name


def _loader(reference: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", reference):
        raise ValueError(f"`{reference}` is not of the form module:function")
    return reference


def _without_credentials(location: str) -> str:
    url = urlsplit(location)
    if "://" in location and (url.password or url.query):
        raise ValueError("the URL is recorded in the ledger, so give its credentials through the environment")
    return location


def _share(written: object) -> Decimal:
    found = re.fullmatch(_PERCENTAGE, str(written))
    if not found or not 0 < Decimal(found[1]) < 100:
        raise ValueError(f"`{written}` is not a percentage above 0 and below 100, such as 0.1%")
    return Decimal(found[1]) / 100


def _any_share(written: object) -> Decimal:
    found = re.fullmatch(_PERCENTAGE, str(written))
    if not found or Decimal(found[1]) > 100:
        raise ValueError(f"`{written}` is not a percentage from 0 to 100, such as 10%")
    return Decimal(found[1]) / 100


def _percentage(share: Decimal) -> str:
    return f"{(share * 100).normalize():f}%"


def _day_off(written: object) -> str:
    day = str(written).strip().lower()
    for name in WEEKDAYS:
        if day in (name, name[:3]):
            return name[:3]
    try:
        return date.fromisoformat(day).isoformat()
    except ValueError:
        raise ValueError(f"`{written}` is neither a weekday such as sat nor a date such as 2026-12-25") from None


def _listed(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, str | date) else value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[tuple[Text, ...], BeforeValidator(_listed, json_schema_input_type=Text | list[Text] | None)]
Duration = Annotated[
    timedelta,
    BeforeValidator(durations.parse_duration),
    PlainSerializer(durations.format_duration),
    WithJsonSchema({"type": "string", "pattern": durations.PATTERN, "examples": ["26h", "3d"]}),
]
Share = Annotated[
    Decimal,
    BeforeValidator(_share),
    PlainSerializer(_percentage),
    WithJsonSchema({"type": "string", "pattern": f"^{_PERCENTAGE}$", "examples": ["0.1%"]}),
]
AnyShare = Annotated[
    Decimal,
    BeforeValidator(_any_share),
    PlainSerializer(_percentage),
    WithJsonSchema({"type": "string", "pattern": f"^{_PERCENTAGE}$", "examples": ["10%"]}),
]
DaysOff = Annotated[
    tuple[Annotated[str, BeforeValidator(_day_off)], ...],
    BeforeValidator(_listed, json_schema_input_type=Text | list[Text] | None),
]


class _Block(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, block: Any) -> Any:
        """Name the nearest valid spelling of a wrong key or choice, which pydantic's own errors do not."""
        if not isinstance(block, dict):
            return block
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key, value in block.items():
            if key not in fields:
                raise ValueError(f"unknown key `{key}`. {suggest(key, fields)}")
            choices = get_args(fields[key].annotation)
            if choices and all(isinstance(choice, str) for choice in choices) and value not in choices:
                raise ValueError(f"`{key}` cannot be `{value}`. {suggest(value, choices)}")
        return block


class Owners(_Block):
    producer: Names = ()
    operator: Names = ()
    consumer: Names = ()
    platform: Names = ()


class Calendar(_Block):
    """The business dates that Dagster shows: the last `rolling`, or `from` and `to`."""

    rolling: Duration | None = None
    first: date | None = Field(None, alias="from")
    last: date | None = Field(None, alias="to")

    @model_validator(mode="after")
    def _is_one_span(self) -> Self:
        if (self.rolling is None) == (self.first is None) or (self.rolling and self.last):
            raise ValueError("give a duration such as 90d, or {from: DATE, to: DATE}")
        if self.first and self.last and self.last < self.first:
            raise ValueError("`to` is before `from`")
        return self


def _calendar(value: object) -> object:
    return value if isinstance(value, dict) else {"rolling": value}


class Settings(_Block):
    tenant: Text = "tenant_id"
    business_date: Text = "business_date"
    batch: Text | None = "batch_id"
    key: Names = ()
    key_scope: Literal["batch", "feed"] = "batch"
    deleted: Text | None = None
    max_removed: AnyShare = Field("0%", validate_default=True)
    min_volume: Share | None = None
    manifest: Text = "expected_partitions"
    completions: Text | None = "delivery_completion"
    publish_as: Annotated[
        str, AfterValidator(_model_name), WithJsonSchema({"type": "string", "pattern": f"^{MODEL_NAME.pattern}$"})
    ]
    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"
    publish: Literal["batch", "partition"] = "batch"
    overlap: Literal["refuse", "replace", "append"] = "refuse"
    require_completion: Literal["zero", "all"] = "zero"
    freshness_per: Literal["batch", "partition"] = "batch"
    on_stale: Literal["hold", "publish"] = "hold"
    revisions: Literal["first", "latest", "manual"] = "first"
    due_every: Duration | None = None
    fallback: Duration | None = None
    calendar: Annotated[Calendar, BeforeValidator(_calendar, json_schema_input_type=Duration | Calendar)] = Field(
        "365d", validate_default=True
    )
    loader: Annotated[str, AfterValidator(_loader)] | None = None
    owners: Owners = Owners()
    evidence: Annotated[Text, AfterValidator(_without_credentials)] = "evidence"
    counts: Literal["exact", "at_least"] = "exact"
    tolerance: Share | None = None
    totals: dict[Text, Text] = {}
    delivery: Text | None = None
    days_off: DaysOff = ()
    landing_retention: Duration | None = None
    ungated_targets: Names = ()
    # It says where the ledger is, so it is not recorded there, and may differ between deployments of the same rules.
    ledger_target: Text | None = Field(None, exclude=True)

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.completions is None and self.require_completion == "all":
            raise ValueError("`require_completion: all` can never be met with `completions: null`")
        if self.key_scope == "feed" and not self.key:
            raise ValueError("`key_scope: feed` needs a `key`")
        return self

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


def refuse_block_on_source(source_meta: Mapping[str, Any], source: str, file: object) -> None:
    """dbt hands a source's `meta` to all of its tables, which would make feeds of the control tables too."""
    if "partition_gate" in source_meta:
        raise UsageError(
            f"{file}: the `partition_gate` block is on the whole source `{source}`. "
            "Move it under `config.meta` of each table that is to be gated; a YAML anchor can share it."
        )


def parse_settings(block: object, feed: str, file: object) -> Settings:
    """Validate a feed's block. An error names the file, the key and what would be valid."""
    where = f"{file}, feed `{feed}`"
    if not MODEL_NAME.fullmatch(feed):
        raise UsageError(
            f"{where}: a feed's name is at most 55 letters, digits and underscores. "
            "Rename the source table, and give its real name as `identifier`."
        )
    if block is not None and not isinstance(block, dict):
        raise UsageError(f"{where}: `partition_gate` must hold keys and values; write {{}} for the defaults.")
    try:
        return Settings.model_validate({"publish_as": f"published_{feed}", **(block or {})})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = ".".join(["partition_gate", *(str(part) for part in error["loc"] if part != "rolling")])
        raise UsageError(f"{where}, {key}: {error['msg'].removeprefix('Value error, ')}") from None
