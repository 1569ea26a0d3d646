"""The file system that a sandboxed bot sees, as arguments for bubblewrap.

Its writable folders are in memory, and of a fixed size. bubblewrap 0.7 and later size them itself. For an
older one we mount them first, in a mount namespace that only this sandbox has.
"""

import functools
import glob
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from referee.errors import HostFault
from referee.system.program import Program

SCRATCH = "/tmp"
BOT_FOLDER = f"{SCRATCH}/_bot"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# Not all of /usr: /usr/src and /usr/local/src are where containers keep their own work.
_SYSTEM = (
    "/bin /sbin /lib /lib32 /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec "
    "/usr/include /usr/share /usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/include "
    "/usr/local/share/perl* /etc/alternatives /etc/ld.so.cache /etc/java* /etc/crypto-policies /etc/R "
    # Not Maven's settings.xml, which may hold passwords.
    "/etc/maven/m2.conf /etc/m2.conf /etc/maven/logging"
)
_MOUNT_POINT = "/sys"  # every Linux has it, and bubblewrap needs nothing from it


def mount_arguments(program: Program, scratch: list[str]) -> list[str]:
    """`scratch` are the arguments that mount its writable folders."""
    arguments = ["--proc", "/proc", "--remount-ro", "/proc", *_devices(), *scratch]
    system = [path for pattern in _SYSTEM.split() for path in glob.glob(pattern) if os.path.exists(path)]
    shown = {Path(path) for path in (*system, *program.readable)}
    # A link stays a link. Mounted, a venv's lib64 would be a second view of lib, with nothing covered.
    shown |= {path.resolve() for path in shown if path.is_symlink()}
    mounted = {path: path.resolve() for path in shown if not path.is_symlink()}
    covered = {place for path in program.hidden for place in _appearances(Path(path), mounted)} - shown
    layers: dict[Path, bool] = {}  # whether each is shown
    # Outer folders first, so that a toolchain shows inside a hidden home, and a store hides inside that.
    for path in sorted(shown | covered):
        outer = next((layers[parent] for parent in path.parents if parent in layers), False)
        if outer == (path in shown):
            continue
        layers[path] = path in shown
        if path in covered:
            arguments += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", "/dev/null", str(path)]
        elif path not in mounted:
            arguments += [*_parents(path), "--symlink", str(path.resolve()), str(path)]
        else:
            arguments += [*_parents(path), "--ro-bind", str(path), str(path)]
    for path in sorted(covered & layers.keys()):
        if path.is_dir():
            arguments += ["--remount-ro", str(path)]
    return [*arguments, "--remount-ro", "/"]


def _parents(path: Path) -> list[str]:
    """Arguments that make the parent folders. bubblewrap's own would shut out a bot run by root."""
    return ["--dir", str(path.parent)] if len(path.parts) > 2 else []


def _appearances(secret: Path, mounted: dict[Path, Path]) -> list[Path]:
    """Each place where it would be seen. `mounted` gives the real folder behind each mount."""
    real = Path(os.path.realpath(secret))
    if not os.path.exists(real):
        return []
    return [place / real.relative_to(source) for place, source in mounted.items() if source in real.parents]


def _devices() -> list[str]:
    """Arguments for a small /dev. bubblewrap's own has terminals and a large writable /dev/shm."""
    arguments = []
    # A shared mapping of /dev/zero is memory that we cannot count. /dev/full reads the same.
    for name, source in {"null": "null", "zero": "full", "random": "random", "urandom": "urandom"}.items():
        arguments += ["--dir", "/dev", "--dev-bind", f"/dev/{source}", f"/dev/{name}"]
    links = {"fd": "/proc/self/fd", "shm": SCRATCH}
    links |= {name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))}
    for name, target in links.items():
        arguments += ["--symlink", target, f"/dev/{name}"]
    return arguments


def scratch_arguments(bwrap: str, folders: dict[str, int], *, is_root: bool) -> tuple[list[str], list[str]]:
    """The command that must go before bubblewrap, if any, and its arguments. `folders` have their bytes."""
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


def system_tool(name: str, package: str) -> str:
    if path := shutil.which(name, path="/usr/bin:/bin"):
        return path
    raise HostFault(f"the sandbox needs {name} in /usr/bin. Install it (apt install {package}).")
