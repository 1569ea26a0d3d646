"""Writing files so that a kill or a power cut leaves the whole file or none, and where that is unsafe."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

DRAFT_SUFFIX = ".draft"
_NETWORK_FILE_SYSTEMS = (
    "nfs",
    "cifs",
    "smb",
    "afs",
    "lustre",
    "ceph",
    "gpfs",
    "fuse.sshfs",
    "fuse.glusterfs",
)


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Give a path to write. If the block ends well, that file takes the place of `path`, on the disk."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}{DRAFT_SUFFIX}")
    try:
        yield draft
        flush(draft)
        draft.replace(path)
        flush(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until this file, or this folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def network_file_system(path: Path) -> str | None:
    """The kind of network file system that holds `path`, such as nfs4. None if it is local."""
    import psutil

    real = path.resolve()
    around = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    kind = max(reversed(around), key=lambda mount: len(mount.mountpoint)).fstype if around else ""
    return kind if kind.startswith(_NETWORK_FILE_SYSTEMS) else None
