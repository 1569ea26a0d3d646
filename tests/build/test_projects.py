"""Ordinary projects build and start, and a failure that comes from how one was sent says so."""

import os
import shutil
from pathlib import Path

import pytest

from referee.bots.spec import resolve_bots
from referee.bots.stored import require_unchanged
from referee.system.program import with_advice
from tests.sources.making import make_venv, need_sandbox, output_of, program_of, says, write, write_zip
from tests.support import ROOT, need

HELLO = "import referee.bot, random\nrandom.Random()\nprint('hello')"
PACKAGE = {
    "cards/__init__.py": "",
    "cards/words.py": "from cards.deep import word",
    "cards/deep.py": "word = 'hello'",
    "cards/__main__.py": "from .words import word\nprint(word)",
}


@pytest.mark.parametrize(
    ("files", "spec"),
    [
        ({"random.py": HELLO}, "random.py"),
        ({"referee.py": HELLO}, "."),
        ({"random.py": HELLO, "bot.toml": "run = 'python random.py'"}, "."),
        ({"greedy.py": HELLO, "random.py": HELLO}, "greedy.py"),
        ({"bot.py": "from queue import word\nprint(word)", "queue.py": "word = 'hello'"}, "."),
        ({"agents/bot.py": "from util.a import word\nprint(word)", "util/a.py": "word = 'hello'"}, "."),
        (PACKAGE, "."),
        (PACKAGE, "cards"),
        ({f"src/{name}": text for name, text in PACKAGE.items()}, "."),
        ({"data": "hello", "task/bot.py": "print(open('../data').read())"}, "."),
        ({"README": "", "task/a": "echo hello", "task/bot.toml": "build = 'cp a b'\nrun = 'sh b'"}, "."),
    ],
)
def test_a_python_project_starts(files, spec, sandbox):
    assert says(write("mine", files) / spec, sandbox=sandbox) == "hello"


def test_a_zipped_package_keeps_its_name():
    assert says(write_zip("a.zip", PACKAGE)) == "hello"


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_c_files_in_a_cpp_project(compiler, monkeypatch):
    need(compiler)
    Path("bin").mkdir()
    os.symlink(shutil.which(compiler), "bin/c++")
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    files = {
        "main.cpp": '#include <cstdio>\nextern "C" char *word();\nint main() { std::puts(word()); }',
        "word.c": 'char *word(void) { char *new = "hello"; return new; }',
        "tests/a.cpp": "#include <gtest/gtest.h>",
    }
    assert says(write("bot", files)) == "hello"


@pytest.mark.slow
@pytest.mark.parametrize("module", [{}, {"go.mod": "module bot\ngo 1.19"}])
def test_go_files_for_other_systems(module):
    need("go")
    files = {
        "main.go": "package main\nfunc main() { println(word) }",
        "word_windows.go": 'package main\nconst word = "other"',
        "word.go": '//go:build !windows\n\npackage main\nconst word = "hello"',
    }
    assert says(write("bot", files | module)) == "hello"


@pytest.mark.slow
def test_a_maven_tree_without_its_tests_and_with_its_resources():
    need("javac")
    read = 'new String(Main.class.getResourceAsStream("/word").readAllBytes())'
    files = {
        "src/main/java/a/Main.java": "package a;\npublic class Main { public static void main(String[] a) "
        f"throws Exception {{ System.out.println({read}); }} }}",
        "src/main/resources/word": "hello",
        "src/test/java/a/MainTest.java": "import org.junit.Test;",
        "pom.xml": "",
    }
    assert says(write("bot", files)) == "hello"


@pytest.mark.slow
def test_the_rust_kit_builds_in_the_edition_that_cargo_picks():
    need("cargo")
    shutil.copytree(ROOT / "sample_bots/kits/rust", "bot/kit")
    build = "cargo init --vcs none --name bot && cp kit/*.rs src && cargo build --offline"
    assert says(write("bot", {"bot.toml": f"build = '{build}'\nrun = 'target/debug/bot'"})) == ""


def test_a_trusted_script_runs_in_place():
    source = "import os\nme = __file__\nopen(os.path.dirname(me) + '/log', 'w')"
    says(write("mine", {"a.py": source}) / "a.py", trust=True)
    assert Path("mine/log").exists()


@pytest.mark.parametrize("itself", ["__file__", "'a.py'", "me"])
def test_a_script_that_appends_to_itself_leaves_its_original_alone(itself):
    source = (
        f"import helper, sys\nme = sys.argv[0]\nopen({itself}, 'a').write('# more')\nprint(helper.word)\n"
    )
    write("mine", {"a.py": source, "helper.py": "word = 'hello'"})
    [entrant] = resolve_bots(["mine/a.py"], Path("run"))
    assert says("mine/a.py") == "hello"
    require_unchanged(entrant, Path("run"))


@pytest.mark.parametrize(
    ("files", "spec", "words"),
    [
        ({"a.py": "open('wei' + 'ghts')", "weights": ""}, "a.py", "a.py went alone"),
        ({"a.py": "import absent", "b": ""}, ".", "has the packages msgpack, offered."),
        ({"a.py": "open('big', 'a')", "big": "x" * (9 << 20)}, ".", "can change only about 8 MiB and 500"),
        ({"a.py": "open('log', 'wb').write(bytes(70 << 20))"}, ".", "must fit in 64 MiB"),
        ({"a.py": "1 / 0", "requirements.txt": ""}, ".", None),
    ],
)
def test_a_crash_gets_the_hint_that_fits(files, spec, words):
    need_sandbox()
    need("node")
    (make_venv("python") / "offered-1.0.dist-info").mkdir()
    program = program_of(write("mine", files) / spec, sandbox=True, python="python")
    log = with_advice(output_of(program, sandbox=True), program.advice)
    assert words in log if words else "Hint" not in log


def test_a_plug_in_game_loads_in_a_bot_with_its_own_python(sandbox, monkeypatch):
    game = (
        "from referee.games.oh_well import OhWell\nimport its_helper\nclass Mine(OhWell):\n    name = 'mine'"
    )
    monkeypatch.syspath_prepend(
        write("checkout", {"my_game/__init__.py": game, "its_helper.py": ""}).resolve()
    )
    metadata = {
        "METADATA": "Name: my-game\nVersion: 1",
        "entry_points.txt": "[referee.games]\nmine = my_game:Mine",
    }
    monkeypatch.syspath_prepend(write("site/my_game-1.dist-info", metadata).parent.resolve())
    make_venv("python")
    write("bot", {"bot.py": "from referee.games import load_game\nprint(load_game('mine').name)"})
    assert says("bot", sandbox=sandbox, python="python") == "mine"
