"""A command in a process of its own, forked from the tests so that dbt is already imported."""

import io
import multiprocessing
import os
import signal
import sys
import traceback
from contextlib import suppress

from partition_gate_dagster.cli import main
from tests.support.lab import Done

PATIENCE_SECONDS = 120


def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)


class _Progress(io.StringIO):
    """Standard error, which calls a function the first time that a step is reported."""

    def __init__(self, at):
        super().__init__()
        self._at = dict(at)

    def write(self, text):
        for step in [step for step in self._at if step in text]:
            self._at.pop(step)()
        return super().write(text)


class Forked:
    """`at` maps a step's progress line to what the process does on reaching it, such as `freeze`."""

    def __init__(self, lab, *arguments, at=(), environment=()):
        self._ended, theirs = multiprocessing.Pipe(duplex=False)
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.environ.update(environment)
                theirs.send(_command([*arguments, "--project", str(lab.directory)], at))
            finally:
                os._exit(0)
        theirs.close()

    def wait_until_frozen(self):
        assert os.WIFSTOPPED(os.waitpid(self.pid, os.WUNTRACED)[1]), self._ended.recv()

    def signal(self, number):
        os.kill(self.pid, number)

    def wait(self, seconds=PATIENCE_SECONDS):
        assert self._ended.poll(seconds), "the command did not end"
        return self._ended.recv()

    def kill(self):
        if not self._ended.closed:
            self._ended.close()
            with suppress(ProcessLookupError, ChildProcessError):
                self.signal(signal.SIGKILL)
                os.waitpid(self.pid, 0)


def _command(arguments, at):
    sys.argv, sys.stdout, sys.stderr = ["partition-gate", *arguments], io.StringIO(), _Progress(at)
    code = None
    try:
        main()
    except SystemExit as ended:
        code = ended.code or 0
    except BaseException:
        traceback.print_exc()
    return Done(code, sys.stdout.getvalue(), sys.stderr.getvalue())
