"""The database and the project that many histories share. Each has a week of its own, and so its own batches."""

import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

import pytest
from psycopg2.extras import execute_values

from partition_gate_dagster.cli.options import Place
from partition_gate_dagster.evidence.records import as_plain
from partition_gate_dagster.gate.pending_batches import pending_batches
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.project.project import Project
from tests.laws.knowledge import Partition, Status, View
from tests.laws.producer import DAY_OF, FEEDS, Row, now
from tests.support.lab import feed_table

PUBLISHED = {"source_events": "published_batch", "items": "published_items"}
_CONTROLS = {"source_events": ("expected_partitions", "delivery_completion"), "items": ("items_manifest", "items_done")}
_BY_HAND = "put in by hand"


@dataclass(frozen=True)
class Names:
    """What one history's batches and tenants are called in the database."""

    first_day: date
    batch_is_date: bool
    # Histories that erase a tenant at the same step share its name, so that one command serves them all.
    tenants: dict

    def day(self, batch):
        return self.first_day + timedelta(DAY_OF[batch])

    def batch(self, batch):
        return str(self.day(batch)) if self.batch_is_date else f"{self.day(batch)} {batch}"

    def tenant(self, tenant):
        return self.tenants.get(tenant, tenant)


def _plain_tenant(name):
    return name and name.rstrip("0123456789")


class Site:
    def __init__(self, lab, settings, names):
        self.lab, self.names, self.settings = lab, names, settings
        self._batches = {
            one.batch(batch): (number, batch)
            for number, one in enumerate(names)
            for batch in DAY_OF
            if batch in ("first", "next") or not one.batch_is_date
        }
        self._cursor = lab.connect().cursor()
        self._cursor.execute("set jit = off")
        lab.sql(
            f"alter table source_events alter amount type {'real' if settings.totals == 'real' else 'numeric'},"
            " add is_deleted boolean, add units int default 1;"
            "alter table expected_partitions add amount_total numeric;"
            "alter table delivery_completion drop declared_row_count;"
            + "alter table delivery_completion add declared_row_count bigint;"
            * settings.completions_have_counts
            + "create table items (like source_events); create table items_manifest (like expected_partitions);"
            "create table items_done (like delivery_completion)"
        )
        if settings.partition_by != "off":
            model = lab.directory / "models" / "partition_gate" / "published_batch.sql"
            config = {"partition_gate": {"partition_by": settings.partition_by}}
            model.write_text(f"{{{{ config(meta={config}) }}}}\n{model.read_text()}")
        self.declare(settings)

    def close(self):
        self._cursor.connection.close()

    def declare(self, settings):
        self.settings, tables = settings, [feed_table(**settings.block())]
        if "items" in settings.feeds:
            manifest, completions = _CONTROLS["items"]
            own = {"completions": completions, "manifest": manifest, "publish_as": PUBLISHED["items"]}
            tables += [feed_table("items", **own | settings.block()), {"name": manifest}, {"name": completions}]
        self.lab.declare(*tables)
        self._project = Project(self.lab.directory)

    # What producers and careless people write

    def load(self, producers):
        """Make the landing and control tables hold what these producers have sent: {history's number: producer}."""
        days = [self.names[number].day(batch) for number in producers for batch in ("first", "next")]
        for feed in FEEDS if self.settings.delivery != "off" else FEEDS[:1]:
            for table, values in zip((feed, *_CONTROLS[feed]), self._values(feed, producers), strict=True):
                self._cursor.execute(f"delete from {table} where business_date = any(%s::date[])", [days])
                execute_values(self._cursor, f"insert into {table} values %s", values, page_size=5000)
                self._cursor.execute(f"analyze {table}")

    def _values(self, feed, producers):
        rows, lines, completions, deadline = [], [], [], now() - timedelta(hours=1)
        for number, producer in producers.items():
            names, noise = self.names[number], Decimal("3e-16") * producer.sums_in_floating_point
            for batch, parts in producer.batches.items():
                sent, batch_id, day = parts[feed], names.batch(batch), names.day(batch)
                landed = [(tenant, row, False) for tenant in sent.rows for row in sent.rows[tenant]]
                for tenant, row, deleted in [*landed, *((*one, True) for one in sent.marked_deleted)]:
                    key = f"{names.first_day} {row.key}"
                    rows.append((key, names.tenant(tenant), day, batch_id, row.amount, row.loaded_at, deleted))
                for tenant, (count, total) in sent.manifest.lines.items() if sent.manifest else ():
                    line = (batch_id, names.tenant(tenant), day, count, count == 0, f"r{sent.manifest.revision}")
                    lines.append((*line, None, sent.manifest.created_at, deadline, total and total * (1 + noise)))
                for tenant, (revision, count) in sent.completions.items():
                    done = (batch_id, names.tenant(tenant), day, f"r{revision}", True, sent.right_manifest.created_at)
                    completions.append((*done, count) if self.settings.completions_have_counts else done)
        return rows, lines, completions

    def alter(self, change):
        self._cursor.execute("".join(f"alter table {feed} {change};" for feed in FEEDS))

    def edit_by_hand(self, event, number, batch):
        names = self.names[number]
        where = (names.batch(batch), names.tenant("a"), names.day(batch))
        if event == "delete_by_hand":
            self._cursor.execute("delete from published_batch where (batch_id, tenant_id, business_date) = %s", [where])
        else:
            insert = "insert into published_batch (batch_id, tenant_id, business_date, record_id) values %s"
            self._cursor.execute(insert, [(*where, _BY_HAND)])

    # What consumers read

    def views(self):
        """Return each history's view, and the `_publication_id` of every row."""
        views, rows, publication_ids = [View() for _ in self.names], defaultdict(set), {}
        for feed in self.settings.feeds:
            columns = "batch_id, tenant_id, record_id, amount, loaded_at, _publication_id"
            for batch_id, tenant, key, amount, loaded_at, publication_id in self.select(columns, PUBLISHED[feed]):
                number, batch = self._batches[batch_id]
                if key == _BY_HAND:
                    views[number].by_hand.add(_plain_tenant(tenant))
                    continue
                row, place = Row(key.split()[1], int(amount), loaded_at), Partition(feed, batch, _plain_tenant(tenant))
                # A second copy of a row must not vanish into the set.
                rows[number, place].add(row._replace(amount=None) if row in rows[number, place] else row)
                publication_ids[feed, batch_id, tenant, row] = publication_id
            columns = "batch_id, tenant_id, state, final_decision, published_row_count"
            for batch_id, tenant, *status in self.select(columns, f"{PUBLISHED[feed]}_status"):
                number, batch = self._batches[batch_id]
                views[number].status[Partition(feed, batch, _plain_tenant(tenant))] = Status(*status)
        for (number, place), of_partition in rows.items():
            views[number].rows[place] = frozenset(of_partition)
        return views, publication_ids

    def select(self, columns, relation):
        """Nothing is there before a feed's first run."""
        self._cursor.execute("select to_regclass(%s)", [relation])
        if self._cursor.fetchone() == (None,):
            return []
        self._cursor.execute(f"select {columns} from {relation}")
        return self._cursor.fetchall()

    # The commands

    def command(self, *arguments, feed="source_events"):
        """Thousands are typed, so they share one parse of the project."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Place, "open", lambda _: self._project)
            return self.lab.cli(*arguments, *["--feed", feed] * bool(feed), "--json")

    def judge(self, *arguments):
        """Run a command that reports batches. Return its exit code and its JSON."""
        done = self.command(*arguments)
        return done.exit_code, done.json

    def schedule(self, batch_ids=(), feed="source_events"):
        """Run the gate as Dagster's schedule and sensor do. The command line has no flag for that."""
        report = run_gate(self._project, self._project.feed(feed), Request(batch_ids=tuple(batch_ids), automatic=True))
        return report.exit_code, json.loads(json.dumps(report, default=as_plain))

    def sensor_request(self):
        """Return the arguments for `schedule` with which a sensor would now start a run, if one would."""
        with connect(self._project) as db:
            for feed in self.settings.feeds:
                if pending := pending_batches(db, self._project.feed(feed)):
                    return pending.batch_ids, feed
        return None

    def status(self):
        return self.command("status", feed=None).json["feeds"]

    def by_history(self, listed):
        """Sort JSON objects that have `feed` and `batch_id` into {history's number: {(feed, batch): object}}."""
        found = defaultdict(dict)
        for one in listed:
            assert one["batch_id"] is not None, f"The whole feed is refused: {one}"
            number, batch = self._batches[one["batch_id"]]
            for finding in one["findings"]:
                finding["tenant_id"] = _plain_tenant(finding["tenant_id"])
            found[number][one["feed"], batch] = one
        return found
