"""Finding the bot in an ordinary project, and saying what to do when there is none that we can run."""

import json
import subprocess
from pathlib import Path

import pytest

from referee.bots.layout import find_layout
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import list_copy
from referee.bots.spec import resolve_bots
from referee.errors import BadInput
from tests.sources.making import FIRST_LEGAL as BOT
from tests.sources.making import names_in, write, write_tar, write_zip
from tests.support import ROOT, need

JAVA = "void main(String[] a)"
GO = "package main\nfunc main() {}"


@pytest.mark.parametrize(
    ("files", "top", "entry"),
    [
        ({"anything.py": "", "README.md": ""}, "", "anything.py"),
        ({"bot.py": "", "run.sh": "", "train.py": ""}, "", "bot.py"),
        ({"src/main.rs": "fn main() {}", "plot.py": "", "build.rs": "fn main() {}"}, "", "src/main.rs"),
        ({"bot": "#!/bin/sh", "plot.py": ""}, "", "bot"),
        ({"bot": "\x7fELF", "bot.c": "int main() {}"}, "", "bot.c"),
        ({"Bot.java": "class Bot {}", "club/Game.java": JAVA}, "", "club/Game.java"),
        ({"bot.go": "package main", "main.go": GO}, "", "main.go"),
        ({"test_bot.py": "", "notes.ipynb": ""}, "", "test_bot.py"),
        ({"agent.py": BOT, "cards.py": "", "test_agent.py": BOT}, "", "agent.py"),
        ({"start.py": "import lib.bot", "lib/bot.py": BOT}, "", "start.py"),
        ({"report.pdf": "", "plot.py": "", "task/src/bot.py": "", "docs/conf.py": ""}, "task/", "src/bot.py"),
        ({"README": "", "a/b/bot.toml": "run = 'x'", "a/b/A.java": JAVA}, "a/b/", "bot.toml"),
        ({"setup.py": "", "cards/__main__.py": "", "cards/bot.py": "class A: ..."}, "", "cards/__main__.py"),
        ({"gradlew": "#!/bin/sh", "a/src/main/java/A.java": JAVA, "a/src/test/java/Main.java": JAVA},
         "", "a/src/main/java/A.java"),
        ({"go.mod": "", "cmd/x/main.go": GO, "gen.go": "//go:build ignore\n" + GO}, "", "cmd/x/main.go"),
        ({"code/main.cpp": "int main() {}", "include/a.h": ""}, "", "code/main.cpp"),
        ({"bot.ts": "", "referee.js": "", "dist/bot.js": ""}, "dist/", "bot.js"),
        ({"main.py": "print('Hi')", "agent.py": BOT}, "", "agent.py"),
        ({"bot.py": "import random\nclass A: ...", "src/play.py": BOT}, "", "src/play.py"),
        ({"main.py": "import agent\nagent.go()", "agent.py": BOT}, "", "main.py"),
        ({"bot.py": "import v2", "v1.py": BOT, "v2.py": BOT}, "", "bot.py"),
        ({"cards/bot.py": BOT, "build/lib/cards/bot.py": BOT}, "cards/", "bot.py"),
        ({"code/bot.py": "open('data/w.json')", "data/w.json": ""}, "", "code/bot.py"),
        ({"agent.py": "", "main.ipynb": ""}, "", "agent.py"),
    ],
)  # fmt: skip
def test_the_one_bot_in_a_project(files, top, entry):
    layout = find_layout(list_copy(write("bot", files)))
    assert (layout.top, layout.entry) == (top, entry)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"bot.ts": "", "referee.js": "", "util.js": ""}, ["bot.ts is TypeScript", "esbuild bot.ts"]),
        ({"Program.cs": "", "Bot.csproj": ""}, ["Program.cs is C#", "self-contained"]),
        (
            {"build.gradle.kts": "", "gradlew": "#!/bin/sh", "src/Bot.kt": "", "Referee.java": ""},
            ["Kotlin", "jar"],
        ),
        ({"bot.ipynb": ""}, ["notebook", "Export it"]),
        ({"play.lua": ""}, ['run = "lua play.lua"']),
        ({"a.rar": "Rar!"}, ["RAR", ".zip"]),
        ({"A.java": JAVA, "B.java": JAVA}, ["A.java, B.java", "Give that file itself"]),
        ({"v1/bot.py": "", "v2/bot.py": ""}, ["more than one bot: v1/bot.py, v2/bot.py"]),
        ({"a.zip": "", "b.zip": ""}, ["nothing to run. It holds a.zip, b.zip"]),
    ],
)
def test_a_refusal_says_what_it_is_and_how_to_send_it(files, words):
    with pytest.raises(BadInput) as refusal:
        resolve_bots([str(write("bot", files))], Path("run"))
    assert [word for word in words if word not in str(refusal.value)] == []


KEPT = [
    ".cargo/config",
    "bot.py",
    "bot.toml",
    "lib/.weights",
    "lib/data/table.bin",
    "lib/x1",
    "results/w.json",
]
LEFT_OUT = [
    *(
        ".git/HEAD",
        "lib/.env",
        ".env.local",
        ".ssh/id_rsa",
        ".mypy_cache/a",
        "._bot.py",
        "lib/__pycache__/a.pyc",
        "results/1/run.sqlite",
        "runs/1/bots/.origins/a",
        "runs/1/a",
    ),
    *(
        "venv/pyvenv.cfg",
        "venv/a",
        "target/CACHEDIR.TAG",
        "data/big",
        "lib/a.log",
        "lib/old/a/b.bin",
        "lib/x7",
    ),
]
PROJECT = {
    **dict.fromkeys(KEPT, "1"),
    **dict.fromkeys(LEFT_OUT, 1000 * "1"),
    "bot.toml": 'exclude = [\n  "/data/", # it\'s big\n  \'*.log\', "lib/old/*.bin", "x[!0-3]", "*.toml",\n]',
}


@pytest.mark.parametrize("send", [write, write_zip, write_tar])
def test_the_same_is_left_out_and_not_counted_however_a_bot_arrives(send):
    sent = send("a.zip" if send != write else "a", {f"mine/{name}": text for name, text in PROJECT.items()})
    [bot] = resolve_bots(
        [str(sent / "mine" if send == write else sent)], Path("run"), limits=SizeLimits(999, 7)
    )
    assert list(list_copy("run" / Path(bot.path))) == names_in("run" / Path(bot.path)) == KEPT


def test_the_upload_page_leaves_out_the_same():
    need("node")
    script = (ROOT / "referee/web/static/folder.js").read_text()
    script += (
        f"const files = Object.entries({json.dumps(PROJECT)}).map(([n, t]) => ['mine/' + n, new Blob([t])]);"
    )
    script += "filesOfTheBot(files).then((kept) => console.log(JSON.stringify(kept.map(([path]) => path))));"
    sent = json.loads(subprocess.check_output(["node", "-e", script]))
    assert sorted(sent) == [f"mine/{name}" for name in KEPT]
