"""What is left out of a bot, whether it comes as a folder, an archive or an upload.

web/static/folder.js applies the same rule in a browser, and a test compares the two.
"""

import os
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

# Under a run's bots/: where each bot was found. It also marks a run's folder.
ORIGINS = ".origins"
# A stored snapshot's hash passes over these too, so a name that one may hold can never be added.
_NEVER_A_BOTS = re.compile(
    r"__pycache__|__MACOSX|Thumbs\.db|desktop\.ini|\.(?:DS_Store|_.*|nfs.*|.*\.sw[op]|keep|idea|vs|vscode"
    r"|git.*|hg.*|svn|bzr|jj"  # version control
    r"|env|env\..*|envrc|netrc|npmrc|pypirc|ssh|aws|azure|gnupg|docker|kube|secrets?|.*_history"  # secrets
    r"|cache|.*_cache|coverage|hypothesis|ipynb_checkpoints|gradle|venv|direnv|tox|nox)"  # tools' own
)
_MARKS_OF_A_RUN = ("run.sqlite", ".referee-starting", ORIGINS, f"bots/{ORIGINS}")
# An environment, a tool's cache (Cargo's target), or a run, whose store holds its seed.
_MARKS_OF_GENERATED = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", *_MARKS_OF_A_RUN)


def is_never_a_bots(name: str) -> bool:
    return bool(_NEVER_A_BOTS.fullmatch(name))


def is_clutter(name: str) -> bool:
    """Whether people do not see it in a folder. It may be part of a bot, but is not what starts it."""
    return name.startswith(".") or is_never_a_bots(name)


def is_generated(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _MARKS_OF_GENERATED)


class Excludes:
    """The rule for one bot. Names start at its top, and a folder's name ends in a slash.

    `patterns_of` gives the `exclude` of a folder's bot.toml, or None if it has no bot.toml. Only the
    outermost bot.toml on a path counts.
    """

    def __init__(
        self, exists: Callable[[str], bool], patterns_of: Callable[[str], Sequence[str] | None]
    ) -> None:
        self._exists = exists
        self._patterns_of = patterns_of
        self._covered_folders: dict[str, bool] = {"": False}
        self._manifests: dict[str, tuple[str, Sequence[str]] | None] = {}

    def covers(self, name: str) -> bool:
        if name in self._covered_folders:
            return self._covered_folders[name]
        path = name.removesuffix("/")
        folder = _folder_of(path)
        covered = is_never_a_bots(path[len(folder) :]) or self.covers(folder) or self._is_listed(path)
        if name.endswith("/"):
            covered = covered or any(self._exists(name + m) for m in _MARKS_OF_GENERATED)
            self._covered_folders[name] = covered
        return covered

    def outermost(self, name: str) -> str:
        """The name, or that of the folder with which it is left out."""
        folder = _folder_of(name.removesuffix("/"))
        return self.outermost(folder) if self.covers(folder) else name

    def _is_listed(self, path: str) -> bool:
        top, patterns = self._manifest_over(_folder_of(path)) or ("", ())
        inner = path[len(top) :]
        return inner.lower() not in ("bot.toml", "bot.toml.txt") and any(matches(inner, p) for p in patterns)

    def _manifest_over(self, folder: str) -> tuple[str, Sequence[str]] | None:
        if folder not in self._manifests:
            found = self._manifest_over(_folder_of(folder[:-1])) if folder else None
            if found is None and (patterns := self._patterns_of(folder)) is not None:
                found = folder, patterns
            self._manifests[folder] = found
        return self._manifests[folder]


def matches(name: str, pattern: str) -> bool:
    """A pattern with no slash inside it applies at any depth.

    Unlike in .gitignore, `*` also matches a slash, and `!` and `#` are plain letters.
    """
    pattern = pattern.rstrip("/").removeprefix("**/")
    if "/" in pattern:
        return fnmatchcase(name, pattern.removeprefix("./").lstrip("/"))
    return fnmatchcase(name.rpartition("/")[2], pattern)


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]
