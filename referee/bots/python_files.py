"""What a Python bot's source says about how it has to be started."""

import os
import re
import sys
from pathlib import Path

from referee.bots.file_kinds import source_text

_TAKEN = {*sys.stdlib_module_names, "referee", "msgpack"}  # modules that every bot can import
_MAX_PACKAGE_DEPTH = 5


def package_of(path: Path) -> Path | None:
    """The outermost package, if the file imports from a package that it is in, and so needs `python -m`."""
    text = source_text(path)
    folders = [
        folder for folder in path.parents[:_MAX_PACKAGE_DEPTH] if folder.name and "." not in folder.name
    ]
    folders = [folder for depth, folder in enumerate(folders) if folder == path.parents[depth]]

    def is_imported(folder: Path) -> bool:
        return imports_from(text, folder) and not _has_module(path.parent, folder.name)

    dots = max(map(len, re.findall(r"^[ \t]*from (\.+)[\w.]* import", text, re.MULTILINE)), default=0)
    depth = max([min(dots, len(folders)), *(n for n, f in enumerate(folders, 1) if is_imported(f))])
    while 0 < depth < len(folders) and (folders[depth] / "__init__.py").exists():
        depth += 1
    return folders[depth - 1] if depth else None


def project_of(path: Path) -> Path | None:
    """The folder above the file's own, if it has a module that the file imports. Editors search there."""
    imported = set(re.findall(r"^[ \t]*(?:from|import) (\w{1,100})", source_text(path), re.MULTILINE))
    missing = [name for name in imported - _TAKEN if not _has_module(path.parent, name)]
    return next((above for above in path.parents[1:3] if any(_has_module(above, n) for n in missing)), None)


def imports_from(text: str, folder: Path, name: str | None = None) -> bool:
    """Whether this source imports something of `folder` by the folder's name, or by `name`."""
    name = name or folder.name
    if name in _TAKEN or _has_module(folder, name):
        return False
    pattern = rf"^[ \t]*(?:from|import) {re.escape(name)}\b(?:\.| import )?(\w*)"
    return any(
        _has_module(folder, n) or _has_module(folder, "__init__") for n in re.findall(pattern, text, re.M)
    )


def _has_module(folder: Path, name: str) -> bool:
    return bool(name) and (os.path.isfile(folder / f"{name}.py") or os.path.isdir(folder / name))


def hides_a_module(path: Path) -> bool:
    """Whether this bot, or another bot beside it, is named like a module that it may need: `random.py`."""
    imports_its_name = rf"^[ \t]*(?:from|import) {re.escape(path.stem)}\b"
    if path.stem in _TAKEN or re.search(imports_its_name, source_text(path), re.MULTILINE):
        return True
    beside = (other for other in path.parent.glob("*.py") if other.stem in _TAKEN)
    # A build may leave links, which must not be followed.
    beside = (other for other in beside if not other.is_symlink() and other.is_file())
    return any(re.search(r"^(from|import) referee\b", source_text(other), re.MULTILINE) for other in beside)
