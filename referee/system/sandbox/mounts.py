"""The file system that a sandboxed bot sees, as arguments for bubblewrap."""

import glob
import os
from pathlib import Path

from referee.system.program import Program

SCRATCH = "/tmp"
BOT_FOLDER = f"{SCRATCH}/_bot"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# Not all of /usr: /usr/src and /usr/local/src are where containers keep their own work.
_SYSTEM = (
    "/bin /sbin /lib /lib32 /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec "
    "/usr/include /usr/share /usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/include "
    "/usr/local/share/perl* /etc/alternatives /etc/ld.so.cache /etc/java* /etc/crypto-policies "
    # Not Maven's settings.xml, which may hold passwords.
    "/etc/maven/m2.conf /etc/m2.conf /etc/maven/logging"
)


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
