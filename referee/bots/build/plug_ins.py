"""The files that let another Python load the plug-in games which are installed in ours."""

import functools
import importlib.util
import re
import sys
from pathlib import Path

from referee.bots.file_kinds import source_text
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import Listing, list_bot
from referee.games.registry import ENTRY_POINT_GROUP


def plug_in_files() -> tuple[Listing, dict[str, str]]:
    """Their modules, and the text of the metadata that registers them, each by its name on `sys.path`."""
    return _plug_in_files(tuple(sys.path))


@functools.cache
def _plug_in_files(path: tuple[str, ...]) -> tuple[Listing, dict[str, str]]:
    from importlib.metadata import entry_points

    files: Listing = {}
    metadata: dict[str, str] = {}
    for point in entry_points(group=ENTRY_POINT_GROUP):
        name, version = (point.dist.name, point.dist.version) if point.dist else (point.module, "0")
        folder = f"{re.sub(r'[-_.]+', '_', name)}-{version}.dist-info"
        metadata[f"{folder}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        listed = metadata.get(f"{folder}/entry_points.txt", f"[{ENTRY_POINT_GROUP}]\n")
        metadata[f"{folder}/entry_points.txt"] = f"{listed}{point.name} = {point.value}\n"
        files |= _with_its_imports(point.module.partition(".")[0])
    return files, metadata


def _with_its_imports(first: str) -> Listing:
    """A top-level module, and the pure-Python ones that it imports, directly or not."""
    files: Listing = {}
    names = [first]
    for name in names:
        found = _files_of(name)
        # Compiled code fits one Python only, and would hide the bot's own copy of that library.
        if name != first and any(file.endswith(".so") for file in found):
            continue
        files |= found
        text = "\n".join(source_text(path) for file, path in found.items() if file.endswith(".py"))
        imported = set(re.findall(r"^(?:from|import) (\w+)", text, re.MULTILINE))
        names += sorted(imported - {*names, *sys.stdlib_module_names, "referee", "msgpack"})
    return files


def _files_of(module: str) -> Listing:
    """A module's files, from the import system, as only it knows where an editable install is."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return {}
    if spec and spec.submodule_search_locations:
        folders = [folder for folder in map(Path, spec.submodule_search_locations) if folder.is_dir()]
        return {
            f"{module}/{name}": path
            for folder in folders
            for name, path in list_bot(folder, SizeLimits(), links_may_leave=True).items()
        }
    origin = Path(spec.origin) if spec and spec.origin else None
    return {origin.name: origin} if origin and origin.is_file() else {}
