"""Follow docs/tutorial.md as a reader would: run its commands, make its edits, and see what it shows."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT, need, referee

PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
# A verdict takes up to 100 matches. The first few boards already show which bot is ahead.
SHORT_COMPARISON = ["--max-matches", "8", "--format", "json"]
SHORT_TUNING = ["--max-matches", "24", "--rule", "hand_sizes=9", "--format", "json"]


def edit_bot(code):
    path = Path("mybot/bot.py")
    lines = path.read_text().splitlines(keepends=True)
    if code.startswith("from "):
        lines[lines.index("from referee.bot import run\n")] = code
    elif code.startswith("import "):
        lines.insert(lines.index("from referee.bot import Bot, run\n") + 1, code)
    elif code.startswith("    def "):
        first = lines.index(code.splitlines(keepends=True)[0])
        lines[first : lines.index("\n", first)] = [code]
    else:
        lines[-2:] = [code]
    path.write_text("".join(lines))


def run_command(line):
    program, *arguments = shlex.split(line)
    if program != "referee":
        return subprocess.run([program, *arguments], check=True, capture_output=True, text=True).stdout
    if arguments[0] == "compare":
        arguments += ["--identical-after", "8"] if "--require" in arguments else SHORT_COMPARISON
    if arguments[0] == "tune":
        arguments += SHORT_TUNING
    return referee(*arguments).stdout


@pytest.mark.slow
def test_the_tutorial_leads_from_a_losing_bot_to_one_that_is_ahead_of_the_heuristic(monkeypatch):
    need("git")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "reader")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "reader@example.org")
    printed = {}
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL):
        if kind == "sh":
            for line in block.splitlines():
                printed[line] = latest = run_command(line)
        elif kind == "python":
            edit_bot(block)
        elif kind == "text":
            assert " ".join(block.split()) in " ".join(latest.split())

    standings = json.loads(referee("table", "first", "--format", "json").stdout)["standings"]
    assert {row["bot"] for row in standings[:2]} == {"heuristic", "heuristic#2"}
    over_v1, over_heuristic, tuning = (json.loads(text) for text in printed.values() if text.startswith("{"))
    assert tuning["best"].keys() == {"TRUMP", "POWER"} and not tuning["ignored"] and not tuning["forfeits"]
    assert over_v1["difference"] > 30
    assert over_heuristic["difference"] > 5
