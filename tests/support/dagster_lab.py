"""A lab's project in a Dagster instance whose storage is dagster-postgres."""

from contextlib import closing, contextmanager
from functools import cached_property

import dagster as dg
import psycopg2

from partition_gate_dagster import build_definitions
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.gated_feed import CHECKS
from tests.support.lab import DAY

SOURCE = dg.AssetKey(["landing", "source_events"])
PUBLISHED = dg.AssetKey("published_batch")
CALENDAR = {"from": "2026-09-20", "to": "2026-09-26"}
SIGNATURE = {"by": "finance", "reason": "sent in cents"}
FAILING_THEN = "failing partitions of the feed at this time"
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

_WIPE = """
do $$ declare name text; begin
    set local session_replication_role = replica;
    for name in select tablename from pg_tables where schemaname = 'public'
        and tablename not in ('alembic_version', 'secondary_indexes', 'instance_info') loop
        execute format('delete from %I', name);
    end loop;
end $$;
"""


def storage_url(postgres):
    postgres.create_database("dagster")
    return "postgresql+psycopg2://{PGUSER}@{PGHOST}:{PGPORT}/dagster".format(**postgres.environment())


def wipe_storage():
    with closing(psycopg2.connect(dbname="dagster")) as connection, connection:
        connection.cursor().execute(_WIPE)


@contextmanager
def dagster_lab(lab, postgres, **overrides):
    settings = {
        "storage": {"postgres": {"postgres_url": storage_url(postgres)}},
        "telemetry": {"enabled": False},
        "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
    }
    with dg.instance_for_test(settings | overrides) as instance:
        wipe_storage()
        instance.optimize_for_webserver(statement_timeout=0, pool_recycle=3600, max_overflow=10)
        yield DagsterLab(lab, instance)


def key(tenant, day=DAY):
    return dg.MultiPartitionKey({"tenant": tenant, "business_date": day})


class DagsterLab:
    def __init__(self, lab, instance, definitions=None):
        self.lab, self.instance = lab, instance
        if definitions:
            self.definitions = definitions
        else:
            self.declare()

    def declare(self, **settings):
        self.lab.declare(calendar=CALENDAR, **settings)
        self.__dict__.pop("definitions", None)

    @cached_property
    def definitions(self):
        return build_definitions(self.lab.directory)

    def job(self, word, feed="source_events"):
        return self.definitions.resolve_job_def(f"{feed}_{word}")

    def gate(self, first, last=None, **options):
        """Run the partitioned job for one key, or for a range of them."""
        tenants = [chosen.keys_by_dimension["tenant"] for chosen in (first, last or first)]
        self.instance.add_dynamic_partitions("source_events_tenants", list(dict.fromkeys(tenants)))
        if last:
            options["tags"] = {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}
        else:
            options["partition_key"] = first
        return self.job("gate").execute_in_process(QUIET, instance=self.instance, raise_on_error=False, **options)

    def launch(self, word, tags=None, feed="source_events", **config):
        run_config = {**QUIET, "ops": {word: {"config": config}}}
        return self.job(word, feed).execute_in_process(run_config, self.instance, tags=tags, raise_on_error=False)

    def log(self, result):
        """Return the lines of a run's log, in their order."""
        return [entry.message for entry in self.instance.all_logs(result.run_id)]

    def tick(self, sensor="source_events_completions"):
        """Evaluate a sensor once."""
        context = dg.build_sensor_context(instance=self.instance, definitions=self.definitions)
        return self.definitions.resolve_sensor_def(sensor).evaluate_tick(context)

    def carry_out(self, evaluation):
        """Run what a tick of the sensor or a schedule asked for, and return the result; or None if it skipped."""
        if not evaluation.run_requests:
            return None
        [request] = evaluation.run_requests
        return self.launch("judge", request.tags, **request.run_config["ops"]["judge"]["config"])

    def build_models(self):
        """Run what the sensor for models asks for, and return the result; or None if it skips."""
        for request in self.tick("source_events_models").run_requests:
            return self.definitions.resolve_job_def(request.job_name).execute_in_process(
                QUIET, self.instance, tags=request.tags, asset_selection=request.asset_selection, raise_on_error=False
            )
        return None

    def tick_and_run(self):
        return self.carry_out(self.tick())

    def colours(self, asset=SOURCE, day=DAY, feed="source_events"):
        """Return each tenant's colour on a day, through Dagster's public API. Grey ones are left out."""
        tenants = self.instance.get_dynamic_partitions(f"{feed}_tenants")
        partitions = self.job("gate", feed).partitions_def
        statuses = self.instance.get_status_by_partition(asset, [key(tenant, day) for tenant in tenants], partitions)
        names = {"MATERIALIZED": "green", "FAILED": "red", "IN_PROGRESS": "running"}
        return {name.partition("|")[2]: names[status.value] for name, status in (statuses or {}).items() if status}

    def checks(self, tenant, day=DAY):
        """Return the last result of each check on a partition that the UI would show."""
        latest = internals.latest_materializations(self.instance, SOURCE, {key(tenant, day)}).get(key(tenant, day))
        shown = {}
        for name in CHECKS:
            last = next((record for record in self._history(name) if record.partition == key(tenant, day)), None)
            if last and last.evaluation and last.evaluation.target_materialization_data == internals.target_of(latest):
                shown[name] = last.evaluation
        return shown

    def pane(self, name="coverage", asset=SOURCE):
        """Return whether the check's own pane shows a pass, and what it says; or None if it has no result."""
        result = self.last_result(name, asset)
        return result and (result.passed, result.description)

    def last_result(self, name="coverage", asset=SOURCE):
        check = dg.AssetCheckKey(asset, name)
        last = internals.last_checks(self.instance, [check]).get(check)
        return last and last.result

    def panel(self, tenant, asset=SOURCE, day=DAY):
        """Return the metadata of a partition's panel: its last materialization, under the observations since."""
        wanted = dg.AssetRecordsFilter(asset, asset_partitions=[key(tenant, day)])
        records = self.instance.fetch_materializations(wanted, 1).records
        since = records[0].storage_id if records else 0
        records += [one for one in self.instance.fetch_observations(wanted, 99).records[::-1] if one.storage_id > since]
        return {label: value.value for record in records for label, value in record.asset_event.metadata.items()}

    def overview(self, asset=SOURCE):
        """Return what an asset's Overview shows: its last materialization, or else its last observation."""
        latest = self.instance.fetch_materializations(asset, 1).records
        return _metadata(latest[0]) if latest else self.observed(asset)

    def observed(self, asset=SOURCE):
        return _metadata(self.instance.fetch_observations(asset, 1).records[0])

    def has_banner(self, tenant, asset=SOURCE, day=DAY):
        """Whether a partition's panel says that a run failed: the last to plan it did, and did not materialize it."""
        planned = self.instance.get_latest_planned_materialization_info(asset, key(tenant, day))
        latest = internals.latest_materializations(self.instance, asset, {key(tenant, day)}).get(key(tenant, day))
        if not planned or (latest and latest.run_id == planned.run_id):
            return False
        return self.instance.get_run_by_id(planned.run_id).is_failure

    def _history(self, name):
        return self.instance.event_log_storage.get_asset_check_execution_history(dg.AssetCheckKey(SOURCE, name), 999)

    def materializations(self, asset=PUBLISHED):
        """Return an asset's materializations, the newest first."""
        return [record.asset_materialization for record in self.instance.fetch_materializations(asset, 9999).records]


def _metadata(record):
    return {label: value.value for label, value in record.asset_event.metadata.items()}


def failure_of(result):
    [event] = result.get_step_failure_events()
    return event.event_specific_data.user_failure_data.description
