import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from referee.bots.build.prepare import BuildError, MissingToolchain, prepare
from referee.bots.spec import resolve_bots
from referee.bots.stored import require_unchanged
from tests.sources.making import (
    FIRST_LEGAL,
    SHORT_MATCH,
    make_venv,
    names_in,
    output_of,
    program_of,
    says,
    write,
    write_zip,
)
from tests.support import REFEREE, exported, need, referee, wait_until

FOLDER = "мои боты (1)"
C_HELLO = '#include <stdio.h>\nint main(void) { puts("hello"); }\n'
JAVA_HELLO = "public class Main {\n  public static void main(String[] a) { System.out.println(%s); }\n}\n"


@pytest.mark.parametrize(
    ("tool", "name", "source"),
    [
        ("sh", "a.py", "\ufeffprint('hello')\r\n"),
        ("node", "a.js", "console.log(require('path').basename('/hello'))"),
        ("node", "a.mjs", "import {basename} from 'path'; console.log(basename('/hello'))"),
        ("ruby", "a.rb", "puts 'hello'"),
        ("perl", "a.pl", "print 'hello'"),
        ("sh", "a.sh", 'if true; then\r\n  cat "$(dirname "$0")/greeting"\r\nfi\r\n'),
        ("bash", "a", "\ufeff#!/usr/bin/env bash\r\nwords=(hello)\r\necho ${words[0]}\r\n"),
        ("perl", "a", "#!/no/such/bin/perl -w\r\nprint 'hello';\r\n"),
        ("sh", "a", "#!/usr/bin/env -S python3 -u\r\nimport msgpack\r\nprint('hello')\r\n"),
    ],
)
def test_a_script_with_no_run_bit_alone_and_as_a_folder(tool, name, source):
    need(tool)
    write(FOLDER, {name: source, "greeting": "hello"})
    assert says(f"{FOLDER}/{name}") == says(FOLDER) == "hello"


COMPILED = {
    "cc": {
        "-a.c": '#include <stdio.h>\n#include "lib/word.h"\nint main(void) { puts(word()); }',
        "lib/word.h": "const char *word(void);",
        "lib/word.c": 'const char *word(void) { return "hello"; }',
    },
    "c++": {
        "a.cpp": '#include <cstdio>\n#include "word.hpp"\nauto main() -> int { std::puts(word); }',
        "word.hpp": 'constexpr auto word = "hello";',
    },
    "rustc": {
        "my bot.rs": 'mod word;\nfn main() { println!("{}", word::WORD); }',
        "word.rs": 'pub const WORD: &str = "hello";',
    },
    "go": {
        "a.go": "package main\nfunc main() { println(word) }",
        "other.go": "package main\nfunc main() {}",
        "word.go": 'package main\nconst word = "hello"',
    },
    "javac": {
        "v2 (1).java": "\ufeffpackage club;\n" + JAVA_HELLO % "Word.WORD",
        "Word.java": 'package club;\nclass Word { static final String WORD = "hello"; }',
    },
}


@pytest.mark.parametrize("tool", COMPILED)
@pytest.mark.slow
def test_a_source_file_is_built_with_what_lies_beside_it_and_again_when_that_changes(tool):
    need(tool)
    files = COMPILED[tool]
    entry, *_, helper = files
    assert says(write(FOLDER, files) / entry) == "hello"
    write(FOLDER, {helper: files[helper].replace("hello", "changed")})
    assert says(f"{FOLDER}/{entry}") == "changed"
    assert names_in(FOLDER) == sorted(files)


@pytest.mark.slow
def test_a_jar():
    need("javac", "jar")
    write(".", {"Main.java": JAVA_HELLO % '"hello"'})
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "Main.java"], check=True)
    subprocess.run(["jar", "cfe", "a.jar", "Main", "Main.class"], check=True)
    assert says("a.jar") == "hello"


def test_a_program_with_or_without_its_run_bit():
    need("cc")
    write("bot", {"a.c": C_HELLO})
    subprocess.run(["cc", "-o", "bot/a", "bot/a.c"], check=True)
    os.remove("bot/a.c")
    assert says("bot/a") == "hello"
    os.chmod("bot/a", 0o644)
    assert says("bot/a") == says("bot") == "hello"


@pytest.mark.parametrize(
    "manifest",
    [
        'run = "python src/a.py"',
        'run = ["src/a.py"]',
        'run = "cd src && python a.py"',
        'run = ".venv/bin/python src/a.py"',
        'build = "./make.sh"\nrun = "./made.py"',
        'build = ["cp", "src/a.py", "made.py"]\nrun = "made.py"',
        'build = """\nmkdir out\ncp src/*.py out\n"""\nrun = "python3 out/a.py"',
    ],
)
def test_a_manifest(manifest):
    files = {"src/a.py": "import referee.bot\nprint('hello')", "make.sh": "cp src/a.py made.py\r\n"}
    assert says(write(FOLDER, {**files, "bot.toml": manifest})) == "hello"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"bot.c": "int main(void) { return lost_name; }"}, "lost_name"),
        ({"bot.toml": 'build = "seq 100000; printf \'\\\\033[2J\'; exit 7"\nrun = "./a"'}, "\\x1b[2J"),
        ({"bot.toml": 'run = "./absent"'}, "./absent, but there is no such file"),
        ({"bot.toml": 'run = "no-such-tool a"'}, "needs no-such-tool"),
        ({"bot.toml": 'run = "./a.c"', "a.c": ""}, "a.c is source code"),
    ],
)
def test_a_failed_build_says_why_briefly(files, words):
    need("cc")
    with pytest.raises(BuildError) as failure:
        program_of(write("ann", files))
    assert str(failure.value).startswith("ann: ")
    assert words in str(failure.value)
    assert len(str(failure.value)) < 15_000


def test_a_missing_toolchain_is_named(monkeypatch):
    monkeypatch.setenv("PATH", str(Path.cwd()))
    with pytest.raises(MissingToolchain, match="a needs rustc, which is not on PATH"):
        program_of(write(".", {"a.rs": "fn main() {}"}) / "a.rs")
    with pytest.raises(MissingToolchain, match="Python at nowhere/python"):
        program_of(write(".", {"a.py": ""}) / "a.py", python="nowhere/python")


def test_many_at_once_build_once():
    build = f"echo built >> {Path.cwd()}/count; sleep 0.3; echo echo hello > a.sh"
    write("bot", {"bot.toml": f'build = "{build}"\nrun = "sh a.sh"'})
    script = "from tests.sources.making import says; print(says('bot', run='other', trust=True))"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with ThreadPoolExecutor(5) as pool:
        other = pool.submit(subprocess.check_output, [sys.executable, "-c", script], env=environment)
        assert list(pool.map(lambda n: says("bot", run=f"run{n % 2}", trust=True), range(4))) == ["hello"] * 4
    assert other.result() == b"hello\n"
    assert Path("count").read_text() == "built\n"


def build_that_leaves_a_daemon(then="sleep 60"):
    stay = "import os, time; os.fork() and os._exit(0); os.setsid(); "
    stay += f"open('{Path.cwd()}/daemon', 'w').write(str(os.getpid())); time.sleep(60)"
    build = f"DAEMON={Path.cwd()}/daemon; python stay.py; {then}"
    return write("bot", {"stay.py": stay, "bot.toml": f'build = "{build}"\nrun = "true"'})


def daemon():
    return int(wait_until(lambda: Path("daemon").exists() and Path("daemon").read_text()))


def test_a_build_is_stopped_at_the_time_limit():
    with pytest.raises(BuildError, match=r"stopped at the limit of 0\.2 s"):
        program_of(write("bot", {"bot.toml": 'build = "sleep 60"\nrun = "true"'}), build_seconds=0.2)


def test_a_builds_daemon_is_killed():
    bot = build_that_leaves_a_daemon("until [ -s $DAEMON ]; do sleep 0.05; done; exit 1")
    referee("check", bot, "--trust", status=1)
    assert not psutil.pid_exists(daemon())


def test_a_build_does_not_outlive_a_killed_referee():
    bots = [build_that_leaves_a_daemon(), "sample:random", "sample:random", "--trust"]
    with subprocess.Popen([*REFEREE, "run", "--bots", *bots], stderr=subprocess.DEVNULL) as run:
        try:
            pid = daemon()
        finally:
            run.kill()
    wait_until(lambda: not psutil.pid_exists(pid))


def test_what_a_bot_writes_reaches_neither_its_hash_nor_another_run():
    source = "import helper, os\nprint(os.path.exists('learnt'))\nopen('learnt', 'w')\nopen('helper.py', 'w')"
    [entrant] = resolve_bots([str(write("bot", {"bot.py": source, "helper.py": "x = 1"}))], Path("run"))
    assert output_of(prepare(entrant, Path("run"), python=None, sandbox=False)) == "False"
    require_unchanged(entrant, Path("run"))
    assert names_in("run" / Path(entrant.path)) == names_in("bot") == ["bot.py", "helper.py"]
    assert says("bot", run="another") == "False"


def test_thread_counts_and_the_hash_seed_are_defaults(monkeypatch):
    write(".", {"a.sh": "echo $OMP_NUM_THREADS $MKL_NUM_THREADS $PYTHONHASHSEED $REFEREE_BOT"})
    monkeypatch.setenv("MKL_NUM_THREADS", "4")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    assert says("a.sh") == "1 4 0 1"


def test_which_python_runs_a_bot_and_what_it_can_import():
    source = "import importlib.util, referee.bot, referee.games, where\n"
    source += "print(where.NAME, importlib.util.find_spec('trio'))"
    write("bot", {"bot.py": source})
    make_venv("bot/.venv", where="NAME = 'own'")
    make_venv("chosen", where="NAME = 'chosen'")
    assert says("bot") == says("bot/bot.py") == "own None"
    assert says("bot", python="chosen/bin/python") == says("bot/bot.py", python="chosen") == "chosen None"
    assert says("chosen/bin/python bot/bot.py") == "chosen None"


def test_a_bots_own_msgpack_wins():
    make_venv(".venv", msgpack="version = 'own'")
    assert says(write(".", {"a.py": "import msgpack\nprint(msgpack.version)"}) / "a.py") == "own"


def test_a_venv_from_another_machine_stops_only_python():
    write(".", {".venv/pyvenv.cfg": "", ".venv/Scripts/python.exe": "", "a.py": "", "a.sh": "echo hello"})
    assert says("a.sh") == "hello"
    with pytest.raises(BuildError, match="has no working bin/python"):
        program_of("a.py")


@pytest.mark.slow
def test_every_form_at_one_table():
    write(FOLDER, {"file.py": FIRST_LEGAL, "folder/main.py": FIRST_LEGAL, "toml/a.py": FIRST_LEGAL})
    write(FOLDER, {"toml/bot.toml": '\ufeffrun = "python a.py"\r\n', "script.py": FIRST_LEGAL})
    write_zip(f"{FOLDER}/zip.zip", {"wrapper/bot.py": FIRST_LEGAL})
    bots = [f"{FOLDER}/{name}" for name in ("file.py", "folder", "toml", "zip.zip")]
    bots += [f"{sys.executable} '{FOLDER}/script.py' --deep", "sample:random"]
    referee("run", "--bots", *bots, "--matches", 1, "--strict", "--out", "out", *SHORT_MATCH)
    assert sorted(exported("out")[0]["seats"]) == ["file", "folder", "random", "script", "toml", "zip"]


@pytest.mark.slow
def test_a_folder_bot_with_a_venv_helpers_and_weights_is_edited_while_its_run_goes_on():
    source = (
        "import helper, library\nfrom referee.bot import run\n"
        f"open({str(Path.cwd() / 'bot/helper.py')!r}, 'w').write('half an edit')\n"
        "note = f\"{helper.NAME} {library.NAME} {open('weights.bin').read()}\"\n"
        "run(lambda turn: (turn.legal[0], note))"
    )
    write("bot", {"bot.py": source, "helper.py": "NAME = 'helper'", "weights.bin": "0.5"})
    make_venv("bot/.venv", library="NAME = 'library'")
    referee(
        "run", "--bots", *["bot"] * 3, "--trust", "--matches", 1, "--strict", "--out", "out", *SHORT_MATCH
    )
    assert Path("bot/helper.py").read_text() == "half an edit"
    os.mkdir("elsewhere")
    shutil.move("out", "elsewhere/moved")
    referee("resume", "moved", "--matches", 2, "--jobs", 1, cwd="elsewhere")
    notes = {(line["match"], line["note"]) for line in exported("elsewhere/moved", "--decisions")}
    assert notes == {(1, "helper library 0.5"), (2, "helper library 0.5")}
