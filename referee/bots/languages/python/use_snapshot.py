"""The kit's `sitecustomize`, which runs on the bot's own Python.

An editable install, or PYTHONPATH, points at the author's working tree. This points it at the snapshot.
"""

import os
import sys


def _in_snapshot(path: str, origin: str, copy: str, repository: str, cache: str) -> str:
    real = os.path.realpath(path) + os.sep

    def is_in(folder: str) -> bool:
        return bool(folder) and real.startswith(os.path.join(os.path.realpath(folder), ""))

    if "-packages/" in real or any(map(is_in, (sys.prefix, sys.base_prefix, cache, copy))):
        return path
    twin = os.path.normpath(os.path.join(copy, os.path.relpath(real, origin)))
    if is_in(origin) and (os.path.exists(twin) or os.path.exists(twin + ".py")):
        return twin
    return os.path.join(copy, "not-in-this-revision") if is_in(repository) else path


if __name__ == "sitecustomize" and "REFEREE_FOLDERS" in os.environ:
    _folders = os.environ["REFEREE_FOLDERS"].split("\n")
    sys.path[:] = [_in_snapshot(path, *_folders) for path in sys.path]
    for _name in [name for name in sys.modules if name.startswith("__editable__")]:  # setuptools' finders
        _places = getattr(sys.modules[_name], "MAPPING", {})
        _places.update({module: _in_snapshot(path, *_folders) for module, path in _places.items()})
