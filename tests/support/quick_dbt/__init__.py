"""Spares tests of policy, alerts and reports the time that dbt takes to repeat itself.

dbt still parses each project and compiles each of the gate's nodes, once. After that a parse is a copy of the graph,
and a command sends PostgreSQL the statements that dbt sent, with the new run's values. Anything else goes to dbt: a
user's test, a hook, a seed, a control model, another warehouse, and any statement that fails.
`tests/integration/test_quick_dbt.py` shows that both ways give the same ledger.
"""

from collections import Counter
from contextlib import contextmanager

import pytest

from tests.support.quick_dbt.graphs import Graphs
from tests.support.quick_dbt.replay import Recordings

_graphs, _recordings = Graphs(), Recordings()
_wanted = [False]
# How many commands of each kind dbt itself has run inside `quick_dbt`.
real_commands = Counter()


@contextmanager
def quick_dbt(wanted=True):
    """Within this, dbt is spared in this process and its forks. An inner `quick_dbt(False)` brings it back."""
    with pytest.MonkeyPatch.context() as patch:
        if len(_wanted) == 1:
            from dbt.cli.main import dbtRunner

            patch.setattr(dbtRunner, "invoke", _sparing(dbtRunner.invoke))
        _wanted.append(wanted)
        try:
            yield
        finally:
            _wanted.pop()


def _sparing(real_invoke):
    def invoke(runner, arguments, **options):
        def run_dbt():
            real_commands[arguments[0]] += 1
            return real_invoke(runner, arguments, **options)

        if not _wanted[-1] or options or runner.callbacks:
            return run_dbt()
        if runner.manifest is None:
            return _graphs.parse(arguments, run_dbt)
        return _recordings.run(arguments, runner.manifest, run_dbt)

    return invoke
