"""Words an error of the operating system that ended a run."""

import errno
import tempfile
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def describe_os_error(error: OSError) -> str:
    cause, scratch = error.strerror or str(error), tempfile.gettempdir()
    if error.filename is None:
        # A failed write names no file. The evidence store reports its own errors, which leaves the scratch folder.
        in_scratch = error.errno in _NO_ROOM
    else:
        in_scratch = str(error.filename).startswith(str(Path(scratch, "partition-gate-")))
    if in_scratch:
        return f"Cannot use the scratch folder under {scratch}: {cause}. Make room there, or set TMPDIR."
    if error.filename is None:
        return f"The operating system stopped the run: {cause}."
    return f"Cannot use {error.filename}: {cause}."
