"""What a run remembers of where its bots were found. None of it is hashed or leaves this machine."""

import hashlib
import os
from pathlib import Path

from referee.bots.excludes import ORIGINS
from referee.bots.snapshots import leads_inside


def record_place(run_folder: Path, place: Path) -> None:
    """Record where a bot was found, so that a sandbox can hide the original as well as the copy."""
    _write(_record(run_folder, "place", str(place)), place)


def places(run_folder: Path) -> list[Path]:
    return [_read(record) for record in (run_folder / "bots" / ORIGINS).glob("place-*")]


def venv_in(folder: Path) -> Path | None:
    return next(
        (folder / name for name in (".venv", "venv") if (folder / name / "pyvenv.cfg").exists()), None
    )


def record_venv(run_folder: Path, sha256: str, spec: str, folder: Path) -> None:
    if venv := venv_in(folder):
        _write(_record(run_folder, "venv", sha256 + spec), venv)


def venv_of(run_folder: Path, sha256: str, spec: str) -> Path | None:
    """The virtual environment that lay in a folder bot when it was copied."""
    record = _record(run_folder, "venv", sha256 + spec)
    return _read(record) if record.exists() else None


def own_packages(venv: Path, version: str) -> Path | None:
    """A stranger's site-packages for this version of Python, unless a link leads it out of the bot."""
    packages = venv / "lib" / f"python{version}" / "site-packages"
    return packages.resolve() if packages.is_dir() and leads_inside(packages, venv.parent) else None


def _record(run_folder: Path, kind: str, key: str) -> Path:
    return run_folder / "bots" / ORIGINS / f"{kind}-{hashlib.sha256(os.fsencode(key)).hexdigest()[:16]}"


def _write(record: Path, path: Path) -> None:
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_bytes(os.fsencode(path))


def _read(record: Path) -> Path:
    return Path(os.fsdecode(record.read_bytes()))
