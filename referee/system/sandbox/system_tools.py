"""What the sandbox needs from the host, and what to say when it does not start."""

import os
import resource
import shutil
import tempfile
from typing import IO

from referee.errors import HostFault

ALLOW_NAMESPACES = (
    "It needs bubblewrap 0.6 or later, and the right to make namespaces. As an ordinary user, allow user "
    "namespaces (sysctl kernel.unprivileged_userns_clone=1; on Ubuntu 24.04, "
    "kernel.apparmor_restrict_unprivileged_userns=0). In Docker, start the container with --privileged."
)


def system_tool(name: str, package: str) -> str:
    if path := shutil.which(name, path="/usr/bin:/bin"):
        return path
    raise HostFault(f"the sandbox needs {name} in /usr/bin. Install it (apt install {package}).")


def unnamed_file() -> IO[bytes]:
    """A temporary file, in memory if this Python has memfd_create. conda's and uv's do not."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("sandbox"), "w+b")
    return tempfile.TemporaryFile()


def cure_for(complaint: str) -> str:
    """What to do, given what bubblewrap or the system said."""
    if "open files" in complaint:
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        return (
            f"The limit of {limit:,} open files is too low. Raise it (ulimit -n 4096), or use fewer --jobs."
        )
    if "setpriv" in complaint:
        return "Root may not change user in it, as under Ubuntu's AppArmor profile. Run as an ordinary user."
    if "source path" in complaint or "cp:" in complaint:
        return (
            "A file that the bot needs has gone. If the build cache was deleted, start again to rebuild it."
        )
    if "Resource temporarily unavailable" in complaint:
        return "The limit on processes is too low. Raise it (ulimit -u), or use fewer --jobs."
    return ALLOW_NAMESPACES
