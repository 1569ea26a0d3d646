"""`referee check`, on real bots."""

import json
import os
import sys
from pathlib import Path

import pytest

from referee.tools.check import SEED
from tests.processes import PLAIN, SHORT, write_bot
from tests.support import BOTS, need, referee

TABLE = "legal play at a table of 3"
SEVERAL = "several matches in one process"
UNKNOWN = "ignores unknown keys and types"
# Writes down all that it is sent, a JSON line a message.
DIARIST = """
import json, time, plain
def messages(original=plain.messages):
    for message in original():
        with open("heard", "ab", buffering=0) as file:
            file.write(json.dumps(message).encode() + b"\\n")
        yield message
plain.messages = messages
"""


def checked(bot, *flags, status=0, **options):
    report = json.loads(referee("check", bot, "--format", "json", *flags, status=status, **options).stdout)
    assert report["passed"] == (status == 0)
    return report


def failures(bot, *flags, **options):
    report = checked(bot, "--table-size", 3, *SHORT, *flags, status=1, **options)
    return {step["name"]: step["detail"] for step in report["steps"] if step["status"] == "fail"}


def heard(*kinds):
    messages = map(json.loads, Path("heard").read_text().splitlines())
    return [message for message in messages if message["type"] in kinds]


def test_a_sound_bot_passes_at_each_size_that_the_rules_allow():
    report = checked(write_bot("diarist.py", DIARIST + "plain.play()"), "--rule", "hand_sizes=11", "--trust")
    assert list(report) == ["schema", "bot", "passed", "steps", "slowest_move_ms", "peak_memory_mb"]
    names = ["builds", "starts", "handshake", TABLE, "legal play at a table of 4", SEVERAL, UNKNOWN]
    assert [(step["number"], step["name"], step["status"]) for step in report["steps"]] == [
        (number, name, "pass") for number, name in enumerate([*names, "exits at end of input"], 1)
    ]
    assert report["bot"] == "diarist" and report["slowest_move_ms"] > 0 and report["peak_memory_mb"] > 1
    assert {hello["players"] for hello in heard("hello")} == {3, 4}
    assert {start["seat"] for start in heard("start")} == {0, 1, 2, 3}
    assert any(event["type"] == "forfeit" for turn in heard("turn") for event in turn["events"])


def test_the_text_report_sets_the_figures_against_the_limits():
    flags = ["--game", "smartmatch", "--table-size", 2, "--move-time", "5s", "--memory", "300M"]
    text = referee("check", PLAIN, *flags).stdout
    assert " 4. pass  legal play at a table of 2 (" in text
    assert " ms of 5,000 ms" in text and " MiB of 300 MiB" in text
    assert text.endswith("plain passed all 7 steps.\n")


@pytest.mark.parametrize(
    ("source", "step", "cure"),
    [
        ("import no_such_module", "starts", "No module named 'no_such_module'"),
        ("print('Loading', flush=True); input()", "handshake", "log to stderr"),
        ('print(\'{"type": "ready"}\', flush=True); input()', "handshake", "msgpack, not JSON"),
        ("import plain; plain.send(['ready']); input()", "handshake", "write structs as maps"),
    ],
    ids=["import", "text", "json", "array"],
)
def test_a_bot_that_cannot_begin_is_told_the_cure(source, step, cure):
    failed = failures(write_bot("bot.py", source))
    assert list(failed) == [step] and cure in failed[step]


@pytest.mark.parametrize(
    ("bot", "flags", "step", "words"),
    [
        ("illegal", [], TABLE, 'At its move 2, in seat 1, it played "\\x1b[31mZZ"'),
        ("grows", ["--memory", "60M", "--move-time", "30s"], TABLE, "over the limit of 60 MiB"),
        ("hangs", ["--move-time", "none", "--play-time", "300ms"], TABLE, "raise --play-time"),
        ("quits_after_a_match", [], SEVERAL, "exited between matches"),
        ("stubborn", ["--start-time", "2s"], "exits at end of input", "still running 2 s after"),
    ],
)
def test_each_fault_fails_its_own_step(bot, flags, step, words):
    failed = failures(BOTS / f"{bot}.py", *flags)
    assert next(iter(failed)) == step and words in failed[step]


def test_a_missing_flush_is_found_even_if_the_shell_hides_it():
    hiding = {**os.environ, "PYTHONUNBUFFERED": "1"}
    assert "flush" in failures(BOTS / "never_flushes.py", "--move-time", "200ms", env=hiding)[TABLE]


@pytest.mark.parametrize(
    "assumption",
    [
        "message['type'] in ('hello', 'start', 'turn', 'end')",
        "len(message.get('view', ())) in (0, 12)",
        "all('seat' in event or event['type'] in ('deal', 'score') for event in message.get('events', []))",
    ],
    ids=["message", "key", "event"],
)
def test_a_bot_that_trips_on_something_new_fails_that_step_alone(assumption):
    source = f"""
import plain
def messages(original=plain.messages):
    for message in original():
        assert {assumption}
        yield message
plain.messages = messages
plain.play()"""
    failed = failures(write_bot("strict.py", source))
    assert list(failed) == [UNKNOWN] and "AssertionError" in failed[UNKNOWN]


def test_a_slow_bot_has_its_matches_cut_short_and_still_hears_each_whole_story():
    bot = write_bot("slow.py", DIARIST + "plain.play(lambda turn: time.sleep(0.03) or plain.move(turn))")
    report = checked(bot, "--table-size", 3, "--rule", "hand_sizes=17", "--play-time", "10ms", "--trust")
    assert report["steps"][3]["detail"] == "2 moves, cut short by --play-time"
    assert report["slowest_move_ms"] >= 25
    cards, stories = [], []
    for message in heard("start", "turn", "end"):
        cards = [] if message["type"] == "start" else cards
        cards += [event["card"] for event in message.get("events", []) if event["type"] == "play"]
        stories += [cards] if message["type"] == "end" else []
    assert len(stories) >= 2 and all(len(cards) == len(set(cards)) == 51 for cards in stories)


def test_like_takes_a_runs_settings_but_not_its_seed():
    bot = write_bot("diarist.py", DIARIST + "plain.play()")
    flags = [*SHORT, "--move-time", "7s", "--memory", "700M", "--trust"]
    referee("run", "--bots", bot, PLAIN, PLAIN, "--matches", 1, "--seed", "secret", "--out", "run", *flags)
    hello, seeds = heard("hello")[0], {start["seed"] for start in heard("start")}
    os.remove("heard")
    checked(bot, "--like", "run", "--table-size", 3)
    assert heard("hello")[0] == hello
    assert not seeds & {start["seed"] for start in heard("start")}
    assert "Leave out --seed" in referee("check", bot, "--like", "run", "--seed", SEED, status=2).stderr


def test_a_compile_error_is_a_failed_step_but_a_missing_compiler_is_the_hosts_fault():
    need("gcc")
    Path("bot.c").write_text("int main(void) { return undeclared_thing; }")
    steps = checked("bot.c", status=1)["steps"]
    assert steps[0]["status"] == "fail" and "undeclared_thing" in steps[0]["detail"]
    assert {step["status"] for step in steps[1:]} == {"skip"}
    Path("bot.rs").write_text("fn main() {}")
    bare = {"PATH": str(Path(sys.executable).parent / "none"), "HOME": ".", "REFEREE_CACHE": "cache"}
    assert "rustc" in referee("check", "bot.rs", status=3, env=bare).stderr


def test_bad_input_is_no_verdict_on_a_bot():
    done = referee("check", "missing.py", "--format", "json", status=2)
    assert "no such file" in done.stderr and not done.stdout
