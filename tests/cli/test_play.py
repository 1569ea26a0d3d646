"""`referee play`, at a pseudo-terminal and through pipes."""

import contextlib
import fcntl
import os
import re
import select
import subprocess
import termios

import pytest

from referee.games import load_game
from tests.processes import PLAIN
from tests.support import BOTS, REFEREE, referee

COLOR = re.compile(r"\x1b\[[0-9;]*m")
SUITS = str.maketrans("♣♦♥♠", "cdhs")
OH_WELL = ["--bots", PLAIN, PLAIN, "--seed", "1"]


class Terminal:
    def __init__(self, *arguments, **variables):
        self.shown = ""
        self._master, slave = os.openpty()
        settings = {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "80", "PYTHONUTF8": "1", **variables}
        self.process = subprocess.Popen(
            [*REFEREE, "play", *map(str, arguments)],
            env={**os.environ, **settings},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    def type(self, keys):
        """What is shown next, up to a prompt or the end, without its colours."""
        os.write(self._master, keys.encode())
        data = b""
        with contextlib.suppress(OSError):  # Linux's end of a terminal
            while not data.endswith((b"\n> ", b"\x1b[K> ")):
                assert select.select([self._master], [], [], 60)[0], data
                if not (more := os.read(self._master, 65536)):
                    break
                data += more
        self.shown += data.decode()
        return COLOR.sub("", data.decode()).replace("\r\n", "\n")


def listed(heading, screen):
    return re.search(rf"Your {heading}(.*(?:\n {{5}}.*)*)", screen)[1].split()


def test_a_person_plays_a_deal_of_oh_well_and_is_corrected():
    with Terminal(*OH_WELL, "--rule", "hand_sizes=9") as terminal:
        screen = terminal.type("")
        dealt = load_game(hand_sizes="9").deal(3, "1").view(0)["hand"]
        hand = [card.translate(SUITS).upper().replace("10", "T") for card in listed("hand", screen)]
        assert hand == dealt
        assert "You bid 10 but a bid is a number from 0 to 9" in terminal.type("10\n")
        screen, corrections = terminal.type("2\n"), []
        while screen.endswith("> "):
            legal = listed("moves", screen)
            if barred := [card for card in listed("hand", screen) if card not in legal]:
                corrections.append(terminal.type(barred[0].translate(SUITS).lower() + "\n"))
            screen = terminal.type("\n" if len(legal) == 1 else legal[-1].translate(SUITS).lower() + "\n")
        assert terminal.process.wait(30) == 0
    assert corrections and all(
        "must" in text and "(you hold" in " ".join(text.split()) for text in corrections
    )
    assert re.search(r"human +bid  2, took", screen) and "Score sheet" in screen and "--seed 1" in screen
    assert re.search(r"\x1b\[1;31m\w+[♦♥]\x1b\[0m", terminal.shown)


def test_a_person_plays_smartmatch_to_the_end_without_colour():
    with Terminal(
        "--game", "smartmatch", "--bots", PLAIN, "--seed", "1", "--seat", 1, NO_COLOR="1"
    ) as terminal:
        screen = terminal.type("")
        state = load_game("smartmatch").deal(2, "1")
        assert not any(
            re.search(rf"{card}\b", screen.partition("plain plays")[0]) for card in state.view(0)["hand"]
        )
        while screen.endswith("> "):
            screen = terminal.type(re.sub("[-:]", " ", listed("moves", screen)[0].partition("|")[0]) + "\n")
        assert terminal.process.wait(30) == 0
    while state.to_move is not None:
        state.apply(state.legal()[0])
    assert ("You win." if state.result().places[1] == 1 else "You take place 2 of 2.") in screen
    assert not COLOR.search(terminal.shown) and "Try again" not in terminal.shown
    assert max(map(len, terminal.shown.splitlines())) < 80


@pytest.mark.parametrize(("key", "status"), [("\x04", 0), ("\x03", 130)], ids=["ctrl-d", "ctrl-c"])
def test_leaving_is_clean(key, status):
    with Terminal(*OH_WELL) as terminal:
        terminal.type("")
        assert "Traceback" not in terminal.type(key)
        assert terminal.process.wait(30) == status


def test_through_pipes_it_is_plain_text_and_a_bots_forfeit_is_explained():
    flags = ["--bots", BOTS / "exits.py", PLAIN, "--rule", "hand_sizes=1"]
    typed = "help\nrules\nscore\n\x1b[2J\n0\n\n"
    text = referee("play", *flags, input=typed, env={**os.environ, "PYTHONIOENCODING": "ascii"}).stdout
    assert "\x1b" not in text and "draws the table again" in text and "nothing on the score sheet" in text
    assert text.count("you must play a trump if you hold one") == text.count("is played over 1 deal") == 2
    assert re.search(r"Your hand  [2-9TJQKA][CDHS]\n", text)
    assert "exits forfeits: crash. It exited with status 7.\nIts stderr:\n  giving up" in text


def test_a_table_that_cannot_be_laid_is_refused():
    assert (
        "room for you and 2 bots"
        in referee("play", *OH_WELL, "--bots", PLAIN, "--table-size", 3, status=2).stderr
    )
    assert "did not start" in referee("play", "--game", "smartmatch", "--bots", "false", status=2).stderr
