"""A folder for the bots of a command that stores no run."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from referee.records.settings import Settings
from referee.system.confinement import check_machine
from referee.system.program import TEMPORARY, remove_all_but_written


@contextlib.contextmanager
def scratch_folder(settings: Settings) -> Iterator[Path]:
    """A temporary folder, once it is known how well this machine can confine the bots."""
    if warning := check_machine(settings):
        print(warning, file=sys.stderr)
    folder = Path(tempfile.mkdtemp(prefix=TEMPORARY))
    try:
        yield folder
    finally:
        remove_all_but_written(folder)
