"""`referee debug`, against what real bots were sent in real runs."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest

from referee.store.reader import Store
from referee.tools.debug import read_inputs, seat_bytes, seat_inputs
from tests.processes import PLAIN, SHORT, Background, play_against_plain, write_bot
from tests.support import BOTS, ROOT, need, referee

# Keeps each process's input, dips into its bank at the first turn, and forfeits one match in three.
RECORDER = """
import os, time, plain
read, matches = os.read, 0
def keeping(descriptor, size):
    data = read(descriptor, size)
    with open(f"heard-{os.getpid()}", "ab") as file:
        file.write(data)
    return data
os.read = keeping
def on_turn(turn):
    global matches
    if turn["view"]["phase"] == "bid":
        matches += 1
        time.sleep(0.03)
    elif matches == 3 and len(turn["view"]["hand"]) == 2:
        return plain.move(turn, move="nonsense")
    return plain.move(turn)
plain.play(on_turn)
"""


def seat_of(match):
    return ["run", "--match", match["match"], "--seat", match["seats"].index("it")]


def said(*arguments, **options):
    return " ".join(referee("debug", *arguments, **options).stdout.split())


def test_a_seats_bytes_are_those_that_its_bot_read():
    flags = [*SHORT, "--move-time", "20ms", "--time-bank", "60s", "--no-duplicate", "--trust"]
    bots = [f"it={write_bot('recorder.py', RECORDER)}", PLAIN, BOTS / "exits.py"]
    referee("run", "--bots", *bots, "--matches", 12, "--jobs", 1, "--out", "run", *flags)
    heard = []
    for path in Path().glob("heard-*"):
        hello, *rest = read_inputs(path.read_bytes())
        for sent in rest:
            if sent.message["type"] == "start":
                heard.append(hello.data)
            heard[-1] += sent.data
    with Store(Path("run")) as store:
        seats = [(record, record.seats.index(0)) for record in store.matches()]
        assert sorted(seat_bytes(store.settings, record, seat) for record, seat in seats) == sorted(heard)
    messages = [sent.message for data in heard for sent in read_inputs(data)]
    assert len({message.get("time_ms") for message in messages}) > 2, "no bank was spent"
    assert any(record.first_ids[seat] > 1 for record, seat in seats), "no process was reused"
    assert any(forfeit.seat == seat for record, seat in seats for forfeit in record.forfeits)


def test_it_follows_a_file_as_it_is_edited_and_stops_at_the_first_difference():
    bot = write_bot("bot.py", "import plain; plain.play()")
    [match] = play_against_plain(bot, *SHORT)
    text = said(*seat_of(match))
    assert "It played as recorded, all 4 moves." in text and "changed" not in text
    assert text.count("-> turn") == 4 and "-> end" in text and 'legal "0" "1" "2" "3"' in text

    source = "import plain; print('hmm \\x1b[2J', file=sys.stderr)\n"
    write_bot("bot.py", source + "plain.play(lambda turn: plain.move(turn, move='3', note='bold'))")
    done = referee("debug", *seat_of(match))
    text = " ".join(done.stdout.split())
    at = [move["seat"] for move in match["moves"]].index(match["seats"].index("it"))
    assert "It has changed since the run" in text and "note: bold" in text and text.count("-> turn") == 1
    assert f'It differs at move {at}, after 0 moves alike: it plays "3" where the record has "0".' in text
    assert done.stderr == "hmm \\x1b[2J\n"


def test_a_folder_is_debugged_as_it_was_stored():
    os.mkdir("folder")
    write_bot("folder/bot.py", "import plain; plain.play()")
    [match] = play_against_plain("folder", *SHORT)
    write_bot("folder/bot.py", "sys.exit(9)")
    assert "It played as recorded" in said(*seat_of(match))
    assert 'It fails at "hello": it exited with status 9.' in said(*seat_of(match), "--bot", "folder")


def test_a_forfeit_is_shown_again_from_the_run_and_from_its_bytes():
    [match] = play_against_plain(BOTS / "illegal.py", *SHORT)
    at = match["forfeits"][0]["at"]
    text = said(*seat_of(match), "--quiet")
    assert f'It fails at move {at}: it played "\\x1b[31mZZ", which is not a card' in text
    assert text.count("->") == 1 and f"this seat forfeited at move {at}: illegal move" in text
    assert f"up to move {at}, and there plays" in said(*seat_of(match), "--bot", PLAIN)

    referee("debug", *seat_of(match), "--write", "seat.bin")
    data = Path("seat.bin").read_bytes()
    replies = msgpack.Unpacker()
    replies.feed(subprocess.run([sys.executable, PLAIN], input=data, capture_output=True).stdout)
    assert [reply["type"] for reply in replies] == ["ready", "ready", "move", "move"]
    assert "It fails at turn 2" in said("--input", "seat.bin", "--bot", BOTS / "illegal.py")
    assert "It made 2 legal moves" in said("--input", "seat.bin", "--bot", PLAIN)

    assert (
        "not overwritten" in referee("debug", *seat_of(match), "--write", "run/run.sqlite", status=2).stderr
    )
    assert "no seat 3" in referee("debug", "run", "--match", 1, "--seat", 3, status=2).stderr


def test_there_is_no_clock_but_a_late_answer_is_remarked_on():
    [match] = play_against_plain(BOTS / "hangs.py", *SHORT, "--move-time", "200ms")
    slow = write_bot(
        "slow.py", "import plain, time; plain.play(lambda t: time.sleep(0.5) or plain.move(t), 2)"
    )
    assert "which is legal, but too late" in said(*seat_of(match), "--bot", slow)
    with Background("debug", *seat_of(match)) as command:
        assert any("No answer in the 200 ms allowed" in line for line in command.process.stdout)
        command.process.send_signal(signal.SIGINT)
        command.finish(130)
        command.require_all_gone()


HELLO = msgpack.packb({"type": "hello"})


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"text",
        msgpack.packb({"type": "start"}),
        HELLO + HELLO[:-1],
        HELLO + msgpack.packb({"type": "turn", "id": 1}),
        HELLO + b"\x91" * 5000,
        HELLO + b"\xdd\xff\xff\xff\xff",
    ],
)
def test_other_bytes_are_refused(data):
    with pytest.raises(ValueError, match=r"begin with a hello|message 2 is cut off or damaged"):
        read_inputs(data)


def test_a_wrong_file_is_named():
    assert (
        "does not hold a seat's bytes" in referee("debug", "--input", PLAIN, "--bot", PLAIN, status=2).stderr
    )


STORED_SEAT = [ROOT / "tests/store/format-1/oh-well", "--match", 1, "--seat", 0, "--quiet"]


@pytest.mark.parametrize(
    "source",
    [
        "from referee.bot import run\ndef move(turn):\n    STOP\n    return turn.legal[0]\nrun(move)".replace(
            "STOP", stop
        )
        for stop in ("breakpoint()", "import pdb; pdb.set_trace()")
    ]
    + ["import plain\ndef move(turn):\n    breakpoint()\n    return plain.move(turn)\nplain.play(move)"],
)
def test_a_breakpoint_gives_a_prompt(source):
    typed = "p 6 * 7, turn is not None\n" + "c\n" * 500
    done = referee("debug", *STORED_SEAT, "--bot", write_bot("stops.py", source), input=typed, timeout=60)
    assert "(Pdb) (42, True)" in done.stderr and "It fails" not in done.stdout


def test_quitting_the_debugger_shows_no_traceback():
    Path("stops.py").write_text(
        "from referee.bot import run\nrun(lambda turn: breakpoint() or turn.legal[0])"
    )
    done = referee("debug", *STORED_SEAT, "--bot", "stops.py", input="q\n", timeout=60)
    assert "You quit the debugger" in done.stderr and "Traceback" not in done.stderr


def test_a_sandboxed_bot_cannot_read_what_is_typed():
    need("bwrap")
    Path("stops.py").write_text(
        "from referee.bot import run\nrun(lambda turn: breakpoint() or turn.legal[0])"
    )
    done = referee("debug", *STORED_SEAT, "--bot", "stops.py", "--sandbox", input="p 6 * 7\n", timeout=60)
    assert "pass --no-sandbox" in done.stderr and "42" not in done.stderr


def test_all_lists_every_move_that_differs():
    [match] = play_against_plain(PLAIN, "--rule", "hand_sizes=8")
    with Store(Path("run")) as store:
        inputs = seat_inputs(store.settings, store.match(1), match["seats"].index("it"))
        expected = [sent.at for sent in inputs if sent.recorded and len(sent.message["legal"]) > 1]
    last = write_bot("last.py", "from plain import *; play(lambda turn: move(turn, move=turn['legal'][-1]))")
    listed = re.findall(r"move (\d+): \S+ where the record", said(*seat_of(match), "--bot", last, "--all"))
    assert list(map(int, listed)) == expected and len(expected) > 1
