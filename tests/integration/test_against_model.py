"""Random histories under each policy: the gate and an independent model agree on decisions and published rows.

Many dates live side by side, so that each gate run judges a batch of every one. PARTITION_GATE_TEST_EXAMPLES asks
for more histories than the one a policy that keeps the suite quick.
"""

import os
from datetime import UTC, date, datetime, timedelta
from random import Random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.lab import SIGNED, reasons
from tests.support.model import World
from tests.support.producer import Producer, load

EXAMPLES = int(os.environ.get("PARTITION_GATE_TEST_EXAMPLES", "1"))
DATES, ROUNDS = 40, 4
KEYS = ("publish", "overlap", "revisions", "freshness_per", "on_stale", "require_completion")
POLICIES = [
    ("batch", "refuse", "first", "batch", "hold", "zero"),
    ("batch", "replace", "latest", "partition", "hold", "all"),
    ("partition", "append", "manual", "partition", "publish", "zero"),
    ("partition", "replace", "first", "batch", "hold", "zero"),
]


def is_judged(world, name, audit):
    return not world.left_alone(name, audit=audit) and not world.rejects(name, audit=audit)


def intervene(lab, random, chosen, policy):
    """Authorize some revisions and waive one batch's findings, in the gate and in the model."""
    rejected = [name for name, world in chosen.items() if world.rejects(name)]
    for name in rejected[: 4 if policy["revisions"] == "manual" else 1]:
        revision = random.choice(list(chosen[name].batches[name].manifests))
        assert lab.cli("authorize", "--batch", name, "--revision", revision, *SIGNED).exit_code == 0
        chosen[name].authorize(name, revision)
    judged = [name for name, world in chosen.items() if is_judged(world, name, audit=True)]
    failing = [name for name in judged if chosen[name].findings(name, audit=True)]
    if failing and random.random() < 0.5:
        name = random.choice(failing)
        waived = lab.cli("waive", "--batch", name, "--expires", "1d", *SIGNED).exit_code == 0
        assert waived == chosen[name].waive(name)


@pytest.mark.parametrize("values", POLICIES, ids="-".join)
@settings(max_examples=EXAMPLES, phases=[Phase.generate])
@given(seed=st.integers(0, 2**32))
def test_the_gate_agrees_with_the_model(open_lab, values, seed):
    random = Random(f"{seed} {values}")
    policy, producer, now = dict(zip(KEYS, values, strict=True)), Producer(random), datetime.now(UTC)
    days = [date(2026, 1, 1) + timedelta(number) for number in range(DATES)]
    worlds = {day: World(policy, [f"{day} x", f"{day} y"]) for day in days}
    with open_lab() as lab:
        lab.declare(**policy)
        for number in range(ROUNDS):
            chosen = {random.choices(list(world.batches), [2, 1])[0]: world for world in worlds.values()}
            for name, world in chosen.items():
                producer.act(world.batches[name])
            load(lab, {day: world.batches for day, world in worlds.items()}, now)
            intervene(lab, random, chosen, policy)
            audit = random.random() < 0.1
            reports = lab.judge(*(f"--batch={name}" for name in chosen), *["--audit-only"] * audit)
            for name, world in chosen.items():
                story = f"round {number}, {name}: {world.batches[name]}, published {world.published}"
                if is_judged(world, name, audit):
                    assert reasons(reports[name]) == {f[:2] for f in world.findings(name, audit=audit)}, story
                assert reports[name]["final_decision"] == world.run(name, audit=audit), story
            assert sorted(lab.published("concat_ws(' ', batch_id, tenant_id, record_id, amount)")) == sorted(
                f"{name} {tenant} {row.key} {row.amount}"
                for world in worlds.values()
                for (name, tenant), (_, rows, _) in world.published.items()
                for row in rows
            )
