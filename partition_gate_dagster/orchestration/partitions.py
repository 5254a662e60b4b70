"""A feed's partitions, in Dagster's terms."""

import re
from datetime import date, datetime, timedelta
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import dagster as dg

from partition_gate_dagster.ledger.partition_status import Partition
from partition_gate_dagster.project.settings import Settings

_EMPTY = "%"
# Characters that Dagster splits a key at, refuses, or trims on its pages, and our own escape character.
_UNSAFE = re.compile(r"[%|,\[\]\x00-\x1f\x7f]|\.(?=\.\.|$)|^[\s.]|\s$")


def tenant_key(tenant: str) -> str:
    """Percent-encode what a partition key cannot hold. An ordinary name is its own key."""
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), tenant) or _EMPTY


def partition_key(partition: Partition) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey(
        {"tenant": tenant_key(partition.tenant_id), "business_date": partition.business_date.isoformat()}
    )


def partition_of(key: str) -> Partition:
    # Dagster orders the dimensions by name.
    day, _, tenant = key.partition("|")
    return Partition("" if tenant == _EMPTY else unquote(tenant), date.fromisoformat(day))


def window(settings: Settings) -> tuple[date, date]:
    """Return the first and last business date that Dagster shows today."""
    calendar = settings.calendar
    today = datetime.now(ZoneInfo(settings.timezone)).date()
    if calendar.first:
        return calendar.first, min(calendar.last or today, today)
    days = max((calendar.rolling or timedelta()).days, 1)
    return today - timedelta(days - 1), today


def first_day(partitions: dg.MultiPartitionsDefinition) -> date:
    days = partitions.get_partitions_def_for_dimension("business_date")
    assert isinstance(days, dg.TimeWindowPartitionsDefinition)
    return days.start.date()


def partitions_def(settings: Settings, tenants_name: str) -> dg.MultiPartitionsDefinition:
    last = settings.calendar.last
    first, shown_to = window(settings)
    ended = last is not None and shown_to == last
    days = dg.DailyPartitionsDefinition(
        start_date=first.isoformat(),
        end_date=(shown_to + timedelta(1)).isoformat() if ended else None,
        end_offset=1,
        timezone=settings.timezone,
    )
    return dg.MultiPartitionsDefinition(
        {"tenant": dg.DynamicPartitionsDefinition(name=tenants_name), "business_date": days}
    )
