"""A folder for the bots of a command that stores no run."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def scratch_folder(*, sandbox: bool) -> Iterator[Path]:
    """A temporary folder. With `sandbox`, first check that this machine has one."""
    if sandbox:
        from referee.system.sandbox.bubblewrap import require_sandbox

        require_sandbox()
    with tempfile.TemporaryDirectory(prefix="referee-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
