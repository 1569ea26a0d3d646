"""The build cache: folders named by what went into them, each filled once."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from referee.system.locks import file_lock


def cache_root() -> Path:
    if chosen := os.environ.get("REFEREE_CACHE"):
        root = Path(chosen).expanduser().resolve()
    else:
        import platformdirs

        root = platformdirs.user_cache_path("referee").resolve()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (tag := root / "CACHEDIR.TAG").exists():  # for backups, and for a bot's folder that holds it
        tag.write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
    return root


def key(*ingredients: object) -> str:
    return hashlib.sha256(json.dumps(ingredients, default=str).encode()).hexdigest()[:32]


def fill_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fill the folder unless it exists. Other threads and processes wait for the first to finish.

    It is filled in place, as builds write their own path into what they make. So a mark beside it
    says that it is whole, and what a killed referee left is thrown away.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    done = folder.with_name(folder.name + ".done")
    if done.exists() and folder.is_dir():
        return folder
    with file_lock(folder.with_name(folder.name + ".lock")):
        if not (done.exists() and folder.is_dir()):
            done.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                fill(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            done.touch()
    return folder


def open_to_all(folder: Path) -> None:
    """Make a folder's files readable and runnable by all.

    Under root a sandboxed bot is another user, whatever the umask. Run bits are lost in zips.
    """
    for parent, _, files in os.walk(folder):
        os.chmod(parent, 0o755)
        for name in files:
            if not os.path.islink(path := os.path.join(parent, name)):
                os.chmod(path, 0o755)
