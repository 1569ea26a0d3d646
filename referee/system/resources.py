"""How many cores, and how much memory, this process may use. A container may allow less than its host has."""

import contextlib
import os
import socket
from collections.abc import Iterator
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def allowed_cores() -> list[int]:
    """The cores that this process may run on, by number."""
    return (
        sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else [*range(os.cpu_count() or 1)]
    )


def available_cores() -> int:
    """How many cores it can keep busy, under the tightest CPU quota of any cgroup around it."""
    counts = [len(allowed_cores())]
    for group in _cgroups("cpu"):
        match _numbers(group / "cpu.max") or _numbers(
            group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"
        ):
            case [quota, period] if quota > 0:
                counts.append(quota // period)
    return max(1, min(counts))


def total_memory() -> int:
    """In bytes, under the tightest limit of any cgroup around it."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _cgroups("memory"):
        limits += _numbers(group / "memory.max") or _numbers(group / "memory.limit_in_bytes")
    return min(limits)


def claim_core(core: int, purpose: str) -> socket.socket | None:
    """Claim a core against every referee on this machine, until the result is closed. None if it is taken.

    The claim is a socket's name in Linux's abstract namespace: it leaves no file, takes no connection,
    and lapses when its holder dies.
    """
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0referee-{purpose}-{core}")
    except OSError:
        claim.close()
        return None
    return claim


def _cgroups(controller: str) -> Iterator[Path]:
    """The folder of this process's cgroup and of each one above it, in version 1 or 2."""
    with contextlib.suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root = CGROUPS / controller if controllers else CGROUPS
                yield from (root / str(part).lstrip("/") for part in (Path(group), *Path(group).parents))


def _numbers(*files: Path) -> list[int]:
    """Empty where a file is missing, or says "max" for no limit."""
    try:
        return [int(word) for file in files for word in file.read_text().split()]
    except (OSError, ValueError):
        return []
