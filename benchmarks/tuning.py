"""Does `referee tune` bring back sample:heuristic, when three of its numbers are set badly?

    python -m benchmarks.tuning [TRIALS [MATCHES]]

Each trial runs the real command. Its result then plays fresh boards in-process, as does the original.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.boards import OH_WELL, SOURCE, by_match, play
from benchmarks.compare_savings import with_error

BOARDS = 1000
ORIGINAL = {"TRUMP": 0.35, "POWER": 7, "SHIFT": 0}
RANGES = ["TRUMP=0.0:1.5:1.2", "POWER=1:12:2", "SHIFT=-2.0:2.0:1"]
EDITS = {"0.35 +": "{TRUMP} +", "** 7": "** {POWER}", "- expected)": "- expected - {SHIFT})"}


def source_with(values):
    source = SOURCE
    for old, new in EDITS.items():
        if old not in source:
            raise SystemExit(f"heuristic_bot.py no longer holds {old!r}. Bring EDITS up to date.")
        source = source.replace(old, new.format(**values))
    return source


def tunable_source():
    reading = "".join(
        f"{name} = float(os.environ.get('{name}', {usual}))\n" for name, usual in ORIGINAL.items()
    )
    return f"import os\n{reading}{source_with({name: name for name in ORIGINAL})}"


def matches_with(values):
    module = {"__name__": "variant"}
    exec(source_with(values), module)
    return play(OH_WELL, module["choose"], BOARDS)


def tune(seed, matches):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bot.py").write_text(tunable_source())
        command = [sys.executable, "-m", "referee", "tune", "bot.py", "--param", *RANGES, "--seed", seed]
        command += ["--max-matches", str(matches), "--move-time", "none", "--quiet", "--format", "json"]
        return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)


def main(trials=3, matches=3000):
    original = matches_with(ORIGINAL)

    def show(label, values, played):
        lead = with_error(by_match(matches_with(values), original), ".1f")
        print("| " + " | ".join(map(str, [label, played, *values.values(), lead])) + " |", flush=True)

    print(f"| | matches | {' | '.join(ORIGINAL)} | points per match over the original |\n|---{'|---:' * 5}|")
    for trial in range(1, trials + 1):
        result = tune(f"trial {trial}", matches)
        if trial == 1:
            show("start", result["start"], "")
        show(f"trial {trial}", result["best"], f"{result['matches']:,}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
