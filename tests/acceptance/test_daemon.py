"""One small project under Dagster's real daemon and webserver, looked at in Chromium.

The tests share that deployment and run in order. Each has a business date of its own.
"""

import re
import sys
import time
import urllib.request
from contextlib import ExitStack, closing, suppress

import dagster as dg
import psycopg2
import pytest
import yaml
from dagster_graphql import DagsterGraphQLClient

from partition_gate_dagster import build_definitions
from tests.support.dagster_lab import CALENDAR, PUBLISHED, SIGNATURE, SOURCE, DagsterLab, key, storage_url, wipe_storage
from tests.support.inboxes import webhooks
from tests.support.installing import CHECKOUT
from tests.support.lab import BATCH, DAY, SIGNED, feed_table
from tests.support.processes import running
from tests.support.programs import browser_page, eventually, free_port
from tests.support.site import PATIENCE_SECONDS, Site

MART = dg.AssetKey("daily_totals")
ORDERS, ITEMS, TYPO = (dg.AssetKey(["landing", name]) for name in ("orders", "items", "typo"))
DEFINITIONS = """
import dagster as dg
import partition_gate_dagster as gate

mart = gate.partitioned_dbt_assets({project!r}, "source_events", select="daily_totals")
defs = gate.build_definitions({project!r})
# With no schedules, the time of day cannot change what the tests see.
defs = dg.Definitions([*defs.assets, mart], sensors=defs.sensors, jobs=defs.jobs, executor=dg.in_process_executor)
"""
# The daemon executes the runs itself, one at a time, which spares each of them the start of Python, Dagster and dbt.
INSTANCE = """
run_launcher: {module: dagster._core.launcher.sync_in_memory_run_launcher, class: SyncInMemoryRunLauncher}
run_queue: {max_concurrent_runs: 1, dequeue_interval_seconds: 2}
compute_logs: {module: dagster._core.storage.noop_compute_log_manager, class: NoOpComputeLogManager}
telemetry: {enabled: false}
nux: {enabled: false}
"""


class Deployment(DagsterLab):
    """Adds what a person does through the webserver to what `DagsterLab` reads from the instance."""

    def __init__(self, lab, instance, page, port, alerts):
        super().__init__(lab, instance, build_definitions(lab.directory))
        self.site, self.alerts = Site(page, instance, lab), alerts
        self.client = DagsterGraphQLClient("127.0.0.1", port)

    def submit(self, word, feed="source_events", **config):
        run_config = {"ops": {word: {"config": config}}}
        return self.ended(self.client.submit_job_execution(f"{feed}_{word}", run_config=run_config))

    def ended(self, run_id):
        """Wait for a run, and return whether it succeeded and all that its page says."""
        self.until(lambda: self.instance.get_run_by_id(run_id).is_finished)
        said = [
            entry.dagster_event.event_specific_data.error.message
            if entry.dagster_event_type is dg.DagsterEventType.STEP_FAILURE
            else entry.message
            for entry in self.instance.all_logs(run_id)
        ]
        return self.instance.get_run_by_id(run_id).is_success, "\n".join(said)

    def until(self, condition):
        return eventually(lambda: condition() or time.sleep(1), "the daemon", PATIENCE_SECONDS)

    def shows(self, asset, tenant, day, label, text):
        """Wait until a partition's metadata has the text."""
        self.until(lambda: text in str(self.panel(tenant, asset, day).get(label)))


def write_project(lab):
    """`source_events` has a loader and a model. `orders` and `items` are a delivery whose manifests are models."""
    lab.sql("create table orders (like source_events); create table items (like source_events)")
    lab.sql("create table sales_manifest (like expected_partitions, table_name text)")
    sales = {"delivery": "sales", "completions": None, "calendar": CALENDAR}
    for name in ("orders", "items"):
        lab.write(f"models/{name}_manifest.sql", f"select * from landing.sales_manifest where table_name = '{name}'")
    lab.write("models/daily_totals.sql", (CHECKOUT / "dbt_project/models/tenants/daily_totals.sql").read_text())
    lab.declare(
        feed_table(calendar=CALENDAR, loader="tests.support.loaders:load"),
        *(feed_table(n, publish_as=f"published_{n}", manifest=f"{n}_manifest", **sales) for n in ("orders", "items")),
        feed_table("typo", publish_as="published_typo", timezone="Europe/Paris"),
    )
    sources = lab.directory / "models" / "sources.yml"
    sources.write_text(sources.read_text().replace("timezone:", "timezoen:"))


def send_sales(lab, batch, day, *tables, rows=True):
    for table in tables:
        lab.sql(
            "insert into sales_manifest values (%s, 'north', %s, 1, false, 'r1', 'till', now(), now(), %s)",
            *(batch, day, table),
        )
        if rows:
            lab.sql(f"insert into {table} values (%s, 'north', %s, %s, 5, now())", batch, day, batch)


@pytest.fixture(scope="module")
def deployment(open_lab, postgres, tmp_path_factory):
    home, port = tmp_path_factory.mktemp("dagster"), free_port()
    with ExitStack() as stack:
        page = stack.enter_context(browser_page())
        lab, alerts = stack.enter_context(open_lab()), stack.enter_context(webhooks())
        write_project(lab)
        lab.deliver(but=["tenant_c"], due_in="-1 hour")
        send_sales(lab, "monday", DAY, "orders", "items", rows=False)
        storage = {"postgres": {"postgres_url": storage_url(postgres)}}
        (home / "dagster.yaml").write_text(INSTANCE + yaml.safe_dump({"storage": storage}))
        (home / "shop.py").write_text(DEFINITIONS.format(project=str(lab.directory)))
        environment = stack.enter_context(pytest.MonkeyPatch.context())
        environment.setenv("DAGSTER_HOME", str(home))
        instance = stack.enter_context(dg.DagsterInstance.get())
        wipe_storage()
        instance.optimize_for_webserver(statement_timeout=0, pool_recycle=3600, max_overflow=10)
        # Only the deployment sends alerts, and not the commands that the tests run.
        with pytest.MonkeyPatch.context() as its_own:
            its_own.setenv("PARTITION_GATE_ALERTS", f"json://{alerts.address}/all")
            command = ("dagster", "dev", "-f", home / "shop.py", "-d", CHECKOUT, "-h", "127.0.0.1", "-p", port)
            stack.enter_context(running(sys.executable, "-m", *command, log=home / "dagster.log", cwd=home))

        def is_up():
            with suppress(OSError):
                return urllib.request.urlopen(f"http://127.0.0.1:{port}/server_info")

        deployed = Deployment(lab, instance, page, port, alerts)
        deployed.until(is_up)
        page.set_default_timeout(120_000)
        deployed.until(lambda: deployed.pane() and deployed.pane(asset=ITEMS))
        page.goto(f"http://127.0.0.1:{port}")
        yield deployed


def test_one_sensor_starts_every_feeds_runs_and_their_incidents_are_one_alert(deployment):
    def incidents():
        return [payload for _, payload in deployment.alerts.received if "MISSING_DELIVERY" in payload["message"]]

    [alert] = deployment.until(incidents)
    assert all(feed in alert["message"] for feed in ("source_events", "orders", "items"))
    [sensor] = {run.tags.get("dagster/sensor_name") for run in deployment.instance.get_runs()} - {None}
    assert sensor.endswith("_feeds")


def test_a_typo_stops_its_own_feed_which_is_shown_as_failing_and_told(deployment):
    deployment.until(lambda: deployment.pane("manifest", TYPO))
    deployment.site.go("/assets/landing/typo?view=checks&checkDetail=manifest")
    deployment.site.see("The feed cannot be judged", "Did you mean `timezone`?")
    deployment.until(lambda: "timezoen" in str(deployment.alerts.received))


def test_the_overview_names_its_partition_and_counts_the_feeds_failures(deployment):
    deployment.site.go("/assets/landing/source_events")
    deployment.site.see(f"tenant_zero on {DAY}", "failing partitions of the feed at this time")
    assert deployment.overview()["failing partitions of the feed at this time"] == 1
    assert deployment.observed(PUBLISHED)["whole_feed"] == "Fails for 1 of 4 partitions: MISSING_DELIVERY (1)."


def test_a_key_that_is_held_for_another_tenant_says_so_and_its_model_cannot_be_materialized(deployment):
    deployment.site.partition("published_batch", key("tenant_a"))
    deployment.site.page.get_by_role("button", name="View all historical events").click()
    deployment.site.see(f"Held: its own checks pass, but another partition of batch {BATCH} fails")

    tags = {"dagster/partition": key("tenant_a")}
    run_id = deployment.client.submit_job_execution("__ASSET_JOB", tags=tags, asset_selection=[MART])
    succeeded, said = deployment.ended(run_id)
    assert (succeeded, f"tenant_a on {DAY}: Held" in said) == (False, True)
    assert deployment.materializations(MART) == []


def test_a_built_control_model_is_materialized_and_a_feed_with_no_models_has_that_sensor_off(deployment):
    assert len(deployment.materializations(dg.AssetKey("orders_manifest"))) == 1
    query = """{ repositoriesOrError { ... on RepositoryConnection { nodes {
        sensors { name targets { pipelineName } sensorState { status } } } } } }"""
    [repository] = deployment.client._execute(query)["repositoriesOrError"]["nodes"]
    sensors = {one["name"]: (one["sensorState"]["status"], bool(one["targets"])) for one in repository["sensors"]}
    assert (sensors["orders_models"], sensors["source_events_models"]) == (("STOPPED", False), ("RUNNING", True))


def test_a_key_that_is_not_yet_due_says_so_and_recover_leaves_it_alone(deployment):
    lab, day = deployment.lab, "2026-09-23"
    lab.sql("insert into source_events values ('half', 'arriving', %s, 'tuesday', 1, now())", day)
    lab.sql(
        "insert into expected_partitions select 'tuesday', tenant, %s, 2, false, 'r1', 'producer', now(), now() + due"
        " from (values ('late', interval '-1 hour'), ('arriving', interval '9 hours')) as lines (tenant, due)",
        day,
    )
    for asset in (SOURCE, PUBLISHED):
        deployment.shows(asset, "arriving", day, "reason", "Not yet due: declared 2, landed 1. It is due at")

    assert deployment.submit("recover")[0]
    assert lab.landed(where="tenant_id = 'arriving'") == ["half"]
    assert deployment.colours(day=day) == {"late": "green"}
    assert len(lab.published()) == 6
    succeeded, said = deployment.submit("recover", batches=["teusday"])
    assert (succeeded, "Did you mean `tuesday`?" in said) == (False, True)
    assert "has no `loader`" in deployment.submit("recover", "orders")[1]


def test_execute_all_audits_what_is_published_and_dates_its_results_by_that_audit(deployment):
    lab, site = deployment.lab, deployment.site
    deployment.until(lambda: len(deployment.colours(MART)) == 4)
    assert deployment.pane()[0]
    lab.sql("delete from source_events where record_id = %s", f"{BATCH}/tenant_b/2")
    site.go("/assets/landing/source_events?view=checks&checkDetail=coverage")
    site.page.get_by_role("button", name="Execute all").click()

    def launched():
        runs = deployment.instance.get_runs(dg.RunsFilter(job_name="__ASSET_JOB"))
        return [run for run in runs if run.asset_check_selection and not run.asset_selection]

    [run] = deployment.until(launched)
    succeeded, said = deployment.ended(run.run_id)
    assert (succeeded, "coverage: Fails for 1 of 5 partitions: ROW_COUNT_MISMATCH (1)." in said) == (False, True)
    site.go("/assets/landing/source_events?view=checks&checkDetail=coverage")
    site.see("in an audit since publication")
    [audited_at] = lab.column("select max(judged_at) from judgement join gate_run using (gate_run_id) where audit_only")
    assert deployment.last_result("rows").metadata["judged_at"].value == audited_at.timestamp()
    assert (len(lab.published()), lab.states("tuesday")["arriving"]) == (6, "waiting")

    lab.sql("insert into source_events values ('again', 'tenant_b', %s, %s, 20, now())", DAY, BATCH)
    lab.run(BATCH, "--feed", "source_events")
    deployment.until(lambda: deployment.pane()[0])


def test_a_withdrawn_key_of_a_model_says_why_it_is_empty(deployment):
    deployment.lab.cli("withdraw", "--feed", "source_events", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED)
    deployment.shows(MART, "tenant_a", DAY, "state", "withdrawn")
    deployment.site.partition("daily_totals", key("tenant_a"))
    deployment.site.see("It is empty: withdrawn by finance: agreed with the producer")


def test_the_forms_say_what_they_do_and_their_errors_name_fields(deployment):
    deployment.site.go("/locations/shop.py/jobs/source_events_erase/playground")
    deployment.site.see("Erasing is permanent")
    _, said = deployment.submit("waive", batch=BATCH, all_tenants=True, expires="soon", **SIGNATURE)
    assert "`expires` soon is neither a duration" in said
    _, said = deployment.submit("authorize", batch=BATCH, revision="r1", **SIGNATURE)
    assert f"finance authorized revision r1 of batch {BATCH}, which declares 6 rows in 4 partitions." in said


def test_no_partition_names_a_pruned_bundle(deployment):
    lab = deployment.lab
    named = deployment.panel("tenant_zero")["evidence"]
    assert lab.cli("prune", "--feed", "source_events", "--older-than", "1s").exit_code == 0
    for asset in (SOURCE, PUBLISHED):
        deployment.shows(asset, "tenant_zero", DAY, "pruned", "older bundle")
        assert (lab.directory / deployment.panel("tenant_zero", asset)["evidence"]).exists()
    assert deployment.panel("tenant_zero")["evidence"] != named


def test_a_delivery_whose_withdrawn_table_was_corrected_says_what_is_still_needed(deployment):
    lab = deployment.lab
    for table in ("orders", "items"):
        lab.sql(f"insert into {table} values ('monday', 'north', %s, 'monday', 5, now())", DAY)
    lab.judge("--feed", "orders")
    assert lab.cli("withdraw", "--feed", "orders", "--batch", "monday", *SIGNED).exit_code == 0
    lab.sql("update orders set amount = 6")
    assert lab.cli("run", "--feed", "orders").exit_code == 20
    deployment.shows(ORDERS, "north", DAY, "reason", "DELIVERY_INCOMPLETE")
    deployment.shows(ITEMS, "north", DAY, "next", "withdraw --undo")
    for asset in (ORDERS, ITEMS):
        deployment.shows(asset, "north", DAY, "must_act", "the consumer")
    deployment.site.partition("landing/orders", key("north"))
    deployment.site.page.get_by_role("button", name="View all historical events").click()
    deployment.site.see("items still has the rows that were withdrawn")


def test_a_table_of_a_delivery_that_sends_nothing_is_not_green(deployment):
    lab = deployment.lab
    send_sales(lab, "thursday", "2026-09-24", "orders")
    deployment.until(lambda: "as a whole" in (deployment.pane("manifest", ITEMS) or ("", ""))[1])
    assert deployment.pane("manifest", ITEMS) == (False, "Fails for 1 batch as a whole: MANIFEST_MISSING.")
    deployment.site.go("/assets/landing/items?view=checks&checkDetail=manifest")
    deployment.site.see("Batch thursday: MANIFEST_MISSING")


def test_a_dropped_landing_table_fails_every_check_until_the_sensor_finds_it_back(deployment):
    lab = deployment.lab
    lab.sql("alter table source_events rename to elsewhere")
    lab.expect("friday", {"late": 1}, "2026-09-25")
    deployment.until(lambda: "cannot be judged" in deployment.pane("freshness")[1])
    deployment.until(lambda: "source_events" in deployment.observed(PUBLISHED).get("error", ""))
    deployment.until(lambda: re.search(r"landing\.source_events", str(deployment.alerts.received)))
    lab.sql("alter table elsewhere rename to source_events")
    deployment.until(lambda: deployment.pane("freshness")[0])


def test_a_database_that_cannot_be_reached_fails_every_feeds_checks(deployment):
    with closing(psycopg2.connect(dbname="dagster")) as other, ExitStack() as stack:
        other.autocommit = True
        other.cursor().execute("alter database lab allow_connections false")
        stack.callback(other.cursor().execute, "alter database lab allow_connections true")
        for asset in (SOURCE, ORDERS):
            deployment.until(lambda asset=asset: "Cannot connect" in str(deployment.last_result("freshness", asset)))
        deployment.until(lambda: "Cannot connect" in str(deployment.alerts.received))
    deployment.until(lambda: deployment.pane("freshness")[0])
