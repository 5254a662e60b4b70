"""Whatever happens to a feed, the seven laws hold after every step. README.md in this folder says how."""

import pytest

from tests.laws.failures import describe
from tests.laws.stage import Stage


def test_no_history_breaks_a_law(lab, script):
    if faults := Stage(lab, script).play():
        pytest.fail(describe(script.settings, faults), pytrace=False)
