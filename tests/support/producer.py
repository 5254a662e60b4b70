"""A producer of random deliveries, and the loader that puts them in the lab."""

import itertools
from contextlib import closing
from datetime import timedelta

from psycopg2.extras import execute_values

from tests.support.model import Completion, Row

TENANTS = "abc"


class Producer:
    """Does to a batch what producers and loaders do, well and badly."""

    def __init__(self, random):
        self.random, self.clock = random, itertools.count(1)

    def act(self, batch):
        acts = [self.revise] * 2 + [self.deliver] * 3 + [self.edit_manifest, self.disturb_rows, self.misreport] * 2
        for act in self.random.choices(acts, k=self.random.randrange(3)) if batch.manifests else [self.revise]:
            act(batch)

    def revise(self, batch):
        if self.random.random() < 0.7:
            batch.manifests.clear()
        tenants = self.random.sample(TENANTS, self.random.randint(1, 3))
        batch.manifests[next(self.clock)] = {tenant: self.random.randrange(3) for tenant in tenants}
        if self.random.random() < 0.85:
            self.deliver(batch)

    def deliver(self, batch):
        revision, lines = max(batch.manifests.items())
        stale = self.random.sample(TENANTS, self.random.choice([0, 0, 0, 1, 3]))
        batch.rows = [
            Row(f"{tenant}{n}", tenant, self.random.randrange(-2, 3), tenant in stale)
            for tenant, count in lines.items()
            for n in range(count)
        ]
        batch.completions = {tenant: Completion(revision, True, count) for tenant, count in lines.items()}
        if self.random.random() < 0.2:
            self.random.choice([self.disturb_rows, self.misreport])(batch)

    def edit_manifest(self, batch):
        lines, tenant = batch.manifests[max(batch.manifests)], self.random.choice(TENANTS)
        if len(lines) > 1 and self.random.random() < 0.3:
            lines.pop(tenant, None)
        else:
            lines[tenant] = self.random.randrange(3)

    def disturb_rows(self, batch):
        stray = Row(f"late{next(self.clock)}", self.random.choice(TENANTS), 9)
        row = batch.rows.pop(self.random.randrange(len(batch.rows))) if batch.rows else stray
        batch.rows += self.random.choice(
            [
                [],
                [row, row],
                [row, stray],
                [row._replace(amount=7)],
                [row._replace(key="a0")],
                [row._replace(stale=True)],
            ]
        )

    def misreport(self, batch):
        tenant = self.random.choice(TENANTS)
        if completion := batch.completions.pop(tenant, None):
            field, value = self.random.choice([("complete", False), ("revision", 0), ("count", 5), (None, None)])
            if field:
                batch.completions[tenant] = completion._replace(**{field: value})


def load(lab, days, now):
    """Make the lab's tables hold exactly these batches: {date: {name: batch}}."""
    rows, lines, completions = [], [], []
    for day, batches in days.items():
        for name, batch in batches.items():
            rows += [(r.key, r.tenant, day, name, r.amount, now - timedelta(hours=7 * r.stale)) for r in batch.rows]
            completions += [(name, tenant, day, *completion, now) for tenant, completion in batch.completions.items()]
            lines += [
                (name, tenant, day, count, count == 0, revision, None, now - timedelta(1, -revision))
                for revision, manifest in batch.manifests.items()
                for tenant, count in manifest.items()
            ]
    tables = {"source_events": rows, "expected_partitions": lines, "delivery_completion": completions}
    with closing(lab.connect(autocommit=False)) as connection, connection:
        for table, values in tables.items():
            connection.cursor().execute(f"delete from {table}")
            execute_values(connection.cursor(), f"insert into {table} values %s", values)
