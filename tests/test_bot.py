"""`referee.bot`, the kit that Python bots import."""

import json
import subprocess
import sys
from pathlib import Path

from tests.processes import SHORT, play_against_plain
from tests.support import referee


def play(source, matches=1):
    Path("mine.py").write_text(source)
    played = play_against_plain("mine.py", *SHORT, matches=matches)
    replay = json.loads(referee("replay", "run", "--match", 1, "--format", "json").stdout)
    return played, replay["stderr"][replay["seats"].index("it")]


def test_stray_output_goes_to_stderr_even_before_the_import():
    (match,), stderr = play(
        "print('first')\nimport os\nfrom referee.bot import run\nprint('loading', flush=True)\n"
        "run(lambda turn: print('thinking') or os.write(1, b'raw\\n') and turn.legal[0])"
    )
    assert match["forfeits"] == []
    assert stderr == "first\nloading\n" + 4 * "thinking\nraw\n"


def test_a_bot_with_memory_hears_the_whole_match_and_is_seeded_afresh():
    matches, _ = play(
        """import json, random
from referee.bot import Bot, run
class Counter(Bot):
    last = None
    def start(self, match):
        self.plays, self.seed = 0, match.seed
        self.fresh = match.random.random() == random.Random(match.seed).random()
    def move(self, turn):
        self.plays += sum(event["type"] == "play" for event in turn.events)
        choice = int(turn.legal[0]) if turn.view["phase"] == "bid" else turn.legal[0]
        return choice, json.dumps([self.fresh, self.last, turn.game, turn.rules["hand_sizes"], turn.time_ms])
    def end(self, result):
        self.last = self.plays + sum(event["type"] == "play" for event in result.events)
run(Counter())""",
        matches=12,
    )
    notes = {move["note"] for match in matches for move in match["moves"] if "note" in move}
    assert notes == {'[true, null, "oh-well", [3], 1000]', '[true, 9, "oh-well", [3], 1000]'}
    assert not any(match["forfeits"] for match in matches)


def test_a_forgotten_return_is_explained():
    _, stderr = play("from referee.bot import run\nrun(lambda turn: None)")
    assert "the bot returned None; return one of turn.legal" in stderr


def test_importing_it_is_light_and_leaves_stdout_alone():
    heavy = {"trio", "numpy", "psutil", "referee.games"}
    script = f"import sys, referee.bot; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
