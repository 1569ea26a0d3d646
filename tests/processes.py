"""Starting the referee in the background, and finding everything that it started."""

import contextlib
import os
import secrets
import sqlite3
import subprocess
from pathlib import Path

import psutil

from tests.support import BOTS, REFEREE, exported, referee, wait_until

PLAIN = BOTS / "opponent" / "plain.py"
SHORT = ["--rule", "hand_sizes=3"]  # a match of four decisions a seat


def write_bot(name, source):
    """A bot in the current folder, which can import `plain`. With --trust, it can write there too."""
    path = Path(name).absolute()
    path.write_text(f"import os, sys; sys.path.append({str(BOTS)!r}); os.chdir({os.getcwd()!r})\n{source}")
    return path


def play_against_plain(bot, *flags, matches=1):
    """The exported matches of `bot`, named `it`, against two correct bots."""
    bots = [f"it={bot}", PLAIN, PLAIN]
    referee("run", "--bots", *bots, "--matches", matches, "--jobs", 1, "--out", "run", *flags)
    return exported("run")


def stored_matches(folder):
    if not Path(folder, "run.sqlite").exists():
        return 0
    with contextlib.closing(sqlite3.connect(Path(folder, "run.sqlite"))) as db:
        return db.execute("SELECT count(*) FROM matches").fetchone()[0]


class Background:
    """A referee command. All that it starts inherits a mark, by which it is found and, at last, ended."""

    def __init__(self, *arguments, **options):
        self._mark = secrets.token_hex(8)
        self.process = subprocess.Popen(
            [*REFEREE, *map(str, arguments)],
            env={**os.environ, "TEST_MARK": self._mark},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.alive():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.process.__exit__(*error)

    def alive(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("TEST_MARK") == self._mark:
                    found.append(process)
        return found

    def has_marked(self, name):
        """The file of this name that a confined bot has made in its temporary folder, if there is one."""
        for process in self.alive():
            with contextlib.suppress(psutil.Error, KeyError):
                if (path := Path(process.environ()["TMPDIR"], name)).exists():
                    return path
        return None

    def tables(self):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.Error):
                if "referee.tables.table_main" in " ".join(child.cmdline()):
                    found.append(child)
        return found

    def finish(self, status=0, seconds=120):
        self.stdout, self.stderr = self.process.communicate(timeout=seconds)
        assert self.process.returncode == status, self.stderr
        assert "\nTraceback" not in "\n" + self.stderr, self.stderr

    def require_all_gone(self, seconds=3):
        wait_until(lambda: not self.alive(), seconds)
