"""The `partition-gate` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import io
import signal
import sys

from partition_gate_dagster.cli.app import app
from partition_gate_dagster.cli.terminal import complain
from partition_gate_dagster.errors import GateError


def main() -> None:
    # Dying at once is safe at any moment, and a statement that is running cannot be interrupted any other way.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A tenant's name may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="partition-gate")
    except GateError as error:
        complain(str(error))
        sys.exit(error.exit_code)
    except MemoryError:
        complain("The command ran out of memory. Give it more, or a smaller selection.")
        sys.exit(1)
    finally:
        # Spares the interpreter a last look through all of dbt's objects.
        gc.freeze()
