"""A sandbox's writable folders, which are in memory and of a fixed size.

bubblewrap 0.7 and later size them itself. For an older one we mount them first, in a mount namespace
that only this sandbox has, and bubblewrap then moves them into place.
"""

import functools
import os
import re
import shlex
import subprocess

from referee.system.sandbox.system_tools import system_tool

Folders = dict[str, int]  # the bytes that each may hold, by its path in the sandbox

# Every Linux has it, and bubblewrap needs nothing from it.
_MOUNT_POINT = "/sys"


def scratch_arguments(bwrap: str, folders: Folders, *, is_root: bool) -> tuple[list[str], list[str]]:
    """The command that must go before bubblewrap, if any, and the arguments for bubblewrap."""
    arguments: list[str] = []
    if _has_size_option(bwrap):
        for folder, size in folders.items():
            arguments += ["--perms", "0777", "--size", str(size), "--tmpfs", folder]
        return [], arguments
    mount = [system_tool("mount", "mount"), "-n", "-t", "tmpfs", "tmpfs"]
    steps = [[*mount, _MOUNT_POINT, "-o", "size=4k"]]
    for number, (folder, size) in enumerate(folders.items()):
        place = f"{_MOUNT_POINT}/{number}"
        steps += [[system_tool("mkdir", "coreutils"), place]]
        steps += [[*mount, place, "-o", f"nosuid,nodev,mode=0777,size={size}"]]
        # With --dir first, as --bind would make the parents for their owner alone.
        arguments += ["--dir", folder, "--bind", place, folder]
    unshare = [system_tool("unshare", "util-linux"), "--mount", "--propagation", "private"]
    if not is_root:  # mounting needs root in name, which the bot must not keep
        unshare.append("--map-root-user")
        arguments += ["--uid", str(os.getuid()), "--gid", str(os.getgid())]
    script = " && ".join([*map(shlex.join, steps), 'exec "$@"'])
    return [*unshare, system_tool("bash", "bash"), "--norc", "-p", "-c", script, "sandbox"], arguments


@functools.cache
def _has_size_option(bwrap: str) -> bool:
    done = subprocess.run(
        [bwrap, "--size", "1", "--version"], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return b"--size" not in done.stderr and not re.match(rb"bubblewrap 0\.[0-6]\.", done.stdout)
