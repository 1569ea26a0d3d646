"""What a Python file imports, by Python's own parser, and so how it has to be started."""

import ast
import functools
import os
import sys
import warnings
from pathlib import Path

from referee.bots.file_kinds import source_text

TAKEN = {*sys.stdlib_module_names, "referee", "msgpack"}  # modules that every bot can import
_MAX_PACKAGE_DEPTH = 5


def parsed(path: Path) -> ast.Module:
    return _parse(source_text(path))


@functools.lru_cache(maxsize=64)
def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            # It may be meant for a newer Python than ours. Most of its lines still parse one by one.
            lines = text.splitlines()[:5000]
            statements = [_parse(line.strip()).body for line in lines] if len(lines) > 1 else []
            return ast.Module([statement for line in statements for statement in line], [])


def imported(path: Path) -> list[tuple[str, int]]:
    """Each dotted name that it imports, and the number of dots before it."""
    names = []
    for node in ast.walk(parsed(path)):
        if isinstance(node, ast.Import):
            names += [(alias.name, 0) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [(f"{node.module or ''}.{alias.name}".strip("."), node.level) for alias in node.names]
    return names


def acts(path: Path) -> bool:
    """Whether it does more than define things."""
    return any(
        isinstance(node, ast.If | ast.While | ast.For | ast.Try | ast.With)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
        for node in parsed(path).body
    )


def roots(entry: Path) -> list[Path]:
    """Where a bot's own modules may be. Editors search the folders above a script too."""
    top = (package_of(entry) or entry).parent
    return [entry.parent, top, entry.parent / "src", *entry.parents[1:3]]


def files_of(name: str, folders: list[Path]) -> list[Path]:
    """The files that importing this name runs, from the first of the folders that has any."""
    parts = name.split(".")
    for folder in folders[:1] if parts[0] in TAKEN else folders:
        stems = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
        found = [folder / f"{stem}{end}" for stem in stems for end in (".py", "/__init__.py", ".so")]
        if parts[0] not in TAKEN and len(name) < 200:
            found += folder.glob(f"{stems[-1]}.py" if "*" in name else f"{parts[0]}.cpython-*.so")
        if found := [file for file in found if os.path.isfile(file) and not _is_misnamed_bot(file)]:
            return found
    return []


def _is_misnamed_bot(path: Path) -> bool:
    """Whether it is a bot with the name of a module that bots need, such as random.py."""
    return path.stem in TAKEN and any(name.startswith("referee") for name, _ in imported(path))


def missing(entry: Path, installed: tuple[str, ...]) -> bool:
    """Whether it or its own modules import something that is neither theirs nor in these folders."""
    files, folders = [entry], roots(entry)
    for path in files:
        for name, level in imported(path):
            found = files_of(name, list(path.parents[level - 1 : level]) if level else folders)
            files += [file for file in found if file.suffix == ".py" and file not in files]
            first = name.partition(".")[0]
            is_installed = any(_has_module(Path(folder), first) for folder in installed)
            if not (found or level or first in TAKEN or is_installed):
                return True
    return False


def package_of(path: Path) -> Path | None:
    """The outermost package, if the file imports from a package that it is in, and so needs `python -m`."""
    folders = [
        folder for folder in path.parents[:_MAX_PACKAGE_DEPTH] if folder.name and "." not in folder.name
    ]
    folders = [folder for depth, folder in enumerate(folders) if folder == path.parents[depth]]
    named = [
        n
        for n, one in enumerate(folders, 1)
        if imports_from(path, one) and not _has_module(path.parent, one.name)
    ]
    depth = max([0, *(min(level, len(folders)) for _, level in imported(path)), *named])
    while 0 < depth < len(folders) and (folders[depth] / "__init__.py").exists():
        depth += 1
    return folders[depth - 1] if depth else None


def imports_from(path: Path, folder: Path, name: str | None = None) -> bool:
    """Whether this file imports something of `folder` by the folder's name, or by `name`."""
    name = name or folder.name
    inner = [
        (one + ".").split(".")[1] for one, level in imported(path) if not level and one.split(".")[0] == name
    ]
    is_other = name in TAKEN or _has_module(folder, name)
    return not is_other and any(_has_module(folder, one) or _has_module(folder, "__init__") for one in inner)


def _has_module(folder: Path, name: str) -> bool:
    return bool(name) and (os.path.isfile(folder / f"{name}.py") or os.path.isdir(folder / name))


def start_options(path: Path) -> list[str] | None:
    """The options of start_bot.py for this script, or None if `python FILE` will do."""
    names = {name.partition(".")[0] for name, level in imported(path) if not level}
    absent = [name for name in names - TAKEN if not _has_module(path.parent, name)]
    project = next((above for above in path.parents[1:3] if any(_has_module(above, n) for n in absent)), None)
    folders = {"--package": package_of(path), "--project": project}
    options = [word for option, folder in folders.items() if folder for word in (option, str(folder))]
    # A build may leave links, which must not be followed.
    beside = (other for other in path.parent.glob("*.py") if not other.is_symlink() and other.is_file())
    hides_a_module = path.stem in TAKEN or path.stem in names or any(map(_is_misnamed_bot, beside))
    return options if options or hides_a_module else None
