"""This very referee, and a plug-in game, packed from their installed files as wheels that pip installs."""

import base64
import csv
import functools
import hashlib
import importlib.metadata
import importlib.util
import io
import re
from pathlib import Path

from referee import __version__
from referee.bots.archives import make_zip
from referee.bots.snapshots import list_copy
from referee.bundled import bundled
from referee.games.registry import plug_in
from referee.web.documents import MANUALS

Files = dict[str, bytes]


@functools.cache
def wheels(game: str) -> dict[str, bytes]:
    """By file name. None at all if the referee runs from a folder that was never installed."""
    try:
        own = importlib.metadata.distribution("referee")
    except importlib.metadata.PackageNotFoundError:
        return {}
    files = _module_files("referee")
    for name in ("sample_bots", *MANUALS.values()):
        files |= _read(bundled(name), f"referee/_bundled/{name}")
    made = dict([_wheel(own, __version__, files)])
    if (point := plug_in(game)) and point.dist:
        made |= [_wheel(point.dist, point.dist.version, _plug_in_files(point.dist, point.module))]
    return made


def _read(path: Path, name: str) -> Files:
    if path.is_dir():
        return {
            f"{name}/{inner}": file.read_bytes() for inner, file in list_copy(path).items() if file.is_file()
        }
    return {name: path.read_bytes()} if path.is_file() else {}


def _module_files(module: str) -> Files:
    """Found as Python finds them, since an editable install lists none of them."""
    spec = importlib.util.find_spec(module)
    places = [] if spec is None else spec.submodule_search_locations or [spec.origin or ""]
    return {name: data for place in places for name, data in _read(Path(place), Path(place).name).items()}


def _plug_in_files(dist: importlib.metadata.Distribution, module: str) -> Files:
    files = _module_files(module.partition(".")[0])
    for listed in dist.files or []:
        is_own = listed.suffix not in (".pyc", ".pth") and not listed.parts[0].endswith("-info")
        if is_own and not listed.parts[0].startswith(("..", "__editable__", "_editable_")):
            files |= _read(Path(str(listed.locate())), str(listed))
    return files


def _wheel(dist: importlib.metadata.Distribution, version: str, files: Files) -> tuple[str, bytes]:
    # pip skips a version that it has installed already, so other files must mean another version.
    version = f"{version.partition('+')[0]}+{hashlib.sha256(make_zip(files, level=0)).hexdigest()[:8]}"
    stem = f"{re.sub(r'[-_.]+', '_', dist.name).lower()}-{version}"
    metadata = dist.read_text("METADATA") or dist.read_text("PKG-INFO") or ""
    tag = next(iter(re.findall(r"(?m)^Tag: (py3\S*|cp\S+)", dist.read_text("WHEEL") or "")), "py3-none-any")
    about = {
        "METADATA": re.sub(r"(?m)^Version: .*", f"Version: {version}", metadata, count=1),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: referee\nRoot-Is-Purelib: true\nTag: {tag}\n",
        "entry_points.txt": dist.read_text("entry_points.txt") or "",
    }
    files = files | {f"{stem}.dist-info/{name}": text.encode() for name, text in about.items()}
    record = io.StringIO()
    csv.writer(record).writerows(
        [
            *((name, _digest(data), len(data)) for name, data in files.items()),
            (f"{stem}.dist-info/RECORD", "", ""),
        ]
    )
    return f"{stem}-{tag}.whl", make_zip(files | {f"{stem}.dist-info/RECORD": record.getvalue().encode()})


def _digest(data: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
