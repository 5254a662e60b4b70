"""Whatever happens to a feed, the rules of publication hold after every step.

PARTITION_GATE_TEST_SEEDS, such as `10-29`, plays other and more scripts than the few that keep the suite quick.
"""

import os

import pytest

from tests.support.histories import Script, fault_in, shrunk

FIRST, LAST = map(int, os.environ.get("PARTITION_GATE_TEST_SEEDS", "1-2").split("-"))
DATES, ROUNDS = (100, 8) if "PARTITION_GATE_TEST_SEEDS" in os.environ else (30, 6)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_no_history_breaks_a_rule_of_publication(open_lab, seed):
    script = Script.drawn(seed, DATES, ROUNDS)
    if fault := fault_in(open_lab, script):
        pytest.fail("{1}\n{0}".format(*shrunk(open_lab, script, fault)))
