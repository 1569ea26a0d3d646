"""Running a command as an ordinary user, from a test that root runs."""

import os
import sys
from pathlib import Path

from tests.support import ROOT

NOBODY = 65534


def as_nobody():
    """A prefix for a command. In a private view of the files, nobody can reach our Python and this folder."""
    needed = {Path(path).resolve() for path in (sys.prefix, sys.base_prefix, ROOT, ".")}
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 0o001}
    command = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent"]
    for folder in sorted(closed):
        command += ["--tmpfs", folder]
    for path in sorted(needed):
        command += ["--dir", path.parent, "--bind", path, path]
    for path in (Path(), *Path().rglob("*")):
        os.chown(path, NOBODY, NOBODY)
    return [*command, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
