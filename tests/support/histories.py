"""Plays random histories against the gate: deliveries good and bad, purges, restores, rulings and new settings.

Each business date is a history of its own, with two batches that claim it. Many are played side by side, so that one
gate run serves them all. What happens to a date depends only on the seed, the date's number and the round, so a
failing history can be played again alone, and with rounds left out.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from random import Random

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.evidence.records import Adoption
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.gate.session import feed_session
from partition_gate_dagster.operations.authorize import authorize
from partition_gate_dagster.operations.take_back import Signed, erase, withdraw
from partition_gate_dagster.project.project import Project
from tests.support.backups import back_up, restore
from tests.support.lab import feed_table
from tests.support.model import Batch
from tests.support.producer import TENANTS, Producer, load
from tests.support.publication_rules import Broken, Referee

CHOICES = {
    "publish": ["batch", "partition"],
    "overlap": ["refuse", "replace", "replace", "append"],
    "revisions": ["first", "latest", "latest"],
    "freshness_per": ["batch", "partition"],
    "on_stale": ["hold", "publish"],
    "require_completion": ["zero", "all"],
    "counts": ["exact", "exact", "at_least"],
    "tolerance": [None, None, "50%"],
    "totals": [{}, {"row_total": "1"}],
    "landing_retention": [None, "20d"],
    "delivery": [None, None, "both"],
}
COMMANDS = ["run", "run", "named", "automatic", "sweep", "sweep", "audit", "adopt"]
EVENTS = [None, None, "back up", "restore the table", "restore the ledger", "change a setting", "erase", "prune"]
SIGNED = Signed("finance", "agreed")


@dataclass(frozen=True)
class Round:
    number: int
    event: str | None
    command: str


@dataclass(frozen=True)
class Script:
    seed: str
    settings: dict
    dates: tuple[int, ...]
    rounds: tuple[Round, ...]

    @classmethod
    def drawn(cls, seed, dates, rounds):
        random = Random(seed)
        settings = {key: random.choice(values) for key, values in CHOICES.items()}
        opening = [Round(0, None, random.choice(["run", "run", "adopt"])), Round(1, "back up", "run")]
        later = [Round(number, random.choice(EVENTS), random.choice(COMMANDS)) for number in range(2, rounds)]
        return cls(str(seed), settings, tuple(range(dates)), (*opening, *later))


class Stage:
    def __init__(self, lab, script):
        self.lab, self.script, self.now = lab, script, datetime.now(UTC)
        self.settings = dict(script.settings)
        # Half of the dates are past any retention.
        self.days = {n: self.now.date() + timedelta(n if n % 2 else -30 - n) for n in script.dates}
        self.batches = {n: {f"{n} x": Batch(), f"{n} y": Batch()} for n in script.dates}
        self.producers = {n: Producer(None) for n in script.dates}
        self.referee = Referee(lab, self)
        self.backed_up = False

    def play(self):
        self.lab.sql(
            "alter table expected_partitions add row_total numeric generated always as (expected_row_count) stored;"
            "create view items as select * from source_events where amount <> 7"
        )
        self._declare()
        for played in self.script.rounds:
            random = Random(f"{self.script.seed} {played.number}")
            self._happen(played.event, random)
            for n in self.script.dates:
                self._produce(n, Random(f"{self.script.seed} {n} {played.number}"))
            load(self.lab, {self.days[n]: self.batches[n] for n in self.batches}, self.now, self.created_at)
            if not self.referee.restored:
                self._rule(played)
            self._judge(played.command)

    def created_at(self, revision):
        """Neighbouring revisions tie, and some claim to be from the future."""
        return self.now + (timedelta(9000) if revision % 11 == 0 else timedelta(-1, revision // 2))

    def _declare(self):
        tables = [feed_table(**self.settings)]
        if self.settings["delivery"]:
            tables.append(feed_table("items", **self.settings, publish_as="published_items"))
        self.lab.declare(*tables)
        self.project = Project(self.lab.directory)
        self.feed = self.project.feed("source_events")

    def _happen(self, event, random):
        if event == "back up" and not self.referee.restored:
            back_up(self.lab)
            self.backed_up = True
        elif event in ("restore the table", "restore the ledger") and self.backed_up:
            restore(self.lab, event.split()[-1])
            self.referee.after_restore(event.split()[-1])
        elif event == "change a setting":
            key = random.choice([key for key in CHOICES if key != "delivery"])
            self.settings[key] = random.choice([value for value in CHOICES[key] if value != self.settings[key]])
            self._declare()
        elif event == "erase" and not self.referee.restored:
            with self.referee.taking_back(erased="c"):
                self._try(erase, self.project, self.feed, "c", SIGNED)
        elif event == "prune":
            with self.referee.looking_on():
                assert self.lab.cli("prune", "--older-than", "1s", "--feed", "source_events").exit_code == 0

    def _produce(self, n, random):
        producer, batch = self.producers[n], random.choices(list(self.batches[n].values()), [2, 1])[0]
        producer.random = random
        if batch.manifests and random.random() < 0.25:
            purged = random.sample(["rows", "completions", "manifests", "a tenant"], random.randint(1, 3))
            gone = random.choice(TENANTS)
            batch.rows = [
                r for r in batch.rows if "rows" not in purged and (r.tenant != gone or "a tenant" not in purged)
            ]
            batch.completions = {} if "completions" in purged else batch.completions
            batch.manifests = {} if "manifests" in purged else batch.manifests
        elif random.random() < 0.8:
            producer.act(batch)
            # Sometimes the rows come with no manifest, as history from before the gate does.
            batch.manifests = {} if random.random() < 0.05 else batch.manifests

    def _rule(self, played):
        """People authorize, waive and withdraw."""
        waiving = []
        for n, batches in self.batches.items():
            random = Random(f"{self.script.seed} {n} {played.number} rulings")
            name, chance = random.choice(list(batches)), random.random()
            if chance < 0.1 and batches[name].manifests:
                revision = str(random.choice(list(batches[name].manifests)))
                if self._try(authorize, self.project, self.feed, name, revision, "producer", "agreed"):
                    self.referee.authorized(name)
            elif chance < 0.17:
                tenants, undo = random.sample(TENANTS, random.randrange(2)), chance < 0.12
                with self.referee.taking_back(name, tenants, undo=undo):
                    self._try(withdraw, self.project, self.feed, name, SIGNED, tenants=tenants, undo=undo)
            elif chance < 0.6:
                waiving += batches
        if waiving and played.number:
            self._waive(waiving)

    def _waive(self, names):
        """Do what `waive` does, with one audit for all the batches."""
        audit = self._judge("audit", names)
        with feed_session(self.project, self.feed) as db:
            for batch in audit.batches:
                findings = [f for f in batch.open_findings if f.verdict != "manifest" and "DELIVERY_IN" not in f.reason]
                if findings and batch.feed == self.feed.name:
                    db.execute(
                        "operations/waive",
                        feed=batch.feed,
                        batch_id=batch.batch_id,
                        revision=batch.manifest_revision,
                        by="finance",
                        reason="agreed",
                        lasts=timedelta(1),
                        finding_ids=[finding.finding_id for finding in findings],
                    )

    def _judge(self, command, names=None):
        everything = tuple(name for batches in self.batches.values() for name in batches)
        adoption = Adoption(adopted_to=max(self.days.values()), adopted_by="platform", reason="history")
        request = {
            "run": Request(),
            "named": Request(batch_ids=everything),
            "automatic": Request(automatic=True),
            "sweep": Request("sweep"),
            "audit": Request(batch_ids=tuple(names or everything), audit_only=True),
            "adopt": Request("adopt", adoption=adoption),
        }[command]
        return self.referee.watch(request, lambda: run_gate(self.project, self.feed, request))

    @staticmethod
    def _try(operation, *arguments, **options):
        try:
            return operation(*arguments, **options)
        except UsageError:
            return None


def fault_in(open_lab, script):
    with open_lab() as lab:
        try:
            Stage(lab, script).play()
        except Broken as broken:
            return broken
    return None


def shrunk(open_lab, script, fault):
    """Return the shortest script found that still breaks a rule, and the fault that it shows."""

    def attempt(smaller):
        nonlocal script, fault
        if found := fault_in(open_lab, smaller):
            script, fault = smaller, found

    if fault.batch_id:
        attempt(replace(script, dates=(int(fault.batch_id.split()[0]),)))
    for played in reversed(script.rounds):
        attempt(replace(script, rounds=tuple(one for one in script.rounds if one != played)))
    for key, [default, *_] in CHOICES.items():
        if script.settings[key] != default:
            attempt(replace(script, settings=script.settings | {key: default}))
    return script, fault
