import os
import shlex
import subprocess
from pathlib import Path

import pytest

from referee.bots.build.prepare import prepare
from referee.bots.manifest import Manifest, read_manifest
from referee.bots.size_limits import SizeLimits
from referee.bots.spec import resolve_bots
from referee.bots.stored import require_unchanged
from referee.errors import BadInput
from referee.store.folders import new_folder
from tests.sources.making import names_in, output_of, write

RUN = Path("run")


def one(spec, **options):
    return resolve_bots([spec], RUN, **options)[0]


@pytest.mark.parametrize(
    ("specs", "names"),
    [
        (["a.py", "ann", "sample:random"], ["a", "ann", "random"]),
        (["ann/bot.py", "bob/bot.py"], ["ann", "bob"]),
        (["ann/bot.py", "bob/bot.py", "ann/bot.py"], ["ann", "bob", "ann#2"]),
        (["x/src/bot.py", "y/src/bot.py"], ["x", "y"]),
        (["x/src", "y/src"], ["x", "y"]),
        (["a.py", "./a.py", "a.py"], ["a", "a#2", "a#3"]),
        (["a.py", "a.js"], ["a.py", "a.js"]),
        (["a.py", "a=a.js"], ["a#2", "a"]),
        (["a.py", "a.py", "a#2=a.js"], ["a", "a#3", "a#2"]),
        (["новый=a.py", "old=sh a.py --depth=2"], ["новый", "old"]),
        (["sh a.py --depth=2", "python3 -m deep.search"], ["a", "deep.search"]),
        (["lr=0.1.py", "мой бот (1).py"], ["lr=0.1", "мой бот (1)"]),
        (["named", "named/bot.toml", "mine=named"], ["Deep Red", "Deep Red#2", "mine"]),
        (["esc\x1b[2J.py"], ["esc\\x1b[2J"]),
    ],
)
def test_names(specs, names):
    files = [
        "a.py",
        "a.js",
        "ann/bot.py",
        "bob/bot.py",
        "x/src/bot.py",
        "y/src/bot.py",
        "lr=0.1.py",
        "named/bot.py",
    ]
    write(".", {name: f"# {name}" for name in [*files, "мой бот (1).py", "esc\x1b[2J.py"]})
    write("named", {"bot.toml": 'name = "Deep\xa0Red "'})
    entrants = resolve_bots(specs, RUN)
    assert [(entrant.id, entrant.name) for entrant in entrants] == list(enumerate(names))


@pytest.mark.parametrize(
    ("specs", "words"),
    [
        (["mybot.pyy"], "Did you mean mybot.py?"),
        (["my bot (2).py"], "no such file or folder, and no program called my"),
        (["random"], "Did you mean sample:random?"),
        (["sample:heuristics"], "Did you mean sample:heuristic?"),
        (["a="], "a bot is missing"),
        (["sh 'mybot.py"], "no closing quotation"),
        (["notes.txt"], "cannot tell how to run it"),
        (["bot.exe"], "Windows program"),
        (["docs"], "nothing to run"),
        (["two 10"], "two is a folder, so it takes no arguments"),
        (["two"], "bot.py, main.py"),
        (["a=mybot.py", "a=two/main.py"], "two different bots are both called a"),
    ],
)
def test_what_is_not_a_bot(specs, words):
    write(".", {"mybot.py": "1", "notes.txt": "hello", "bot.exe": "MZ", "docs/README.md": ""})
    write("two", {"bot.py": "2", "main.py": "3"})
    with pytest.raises(BadInput) as refusal:
        resolve_bots(specs, RUN)
    assert words in str(refusal.value)


def test_a_command_is_not_portable():
    write(".", {"bot.sh": ""})
    with pytest.raises(BadInput, match=r"cannot be sandboxed.*bot\.toml"):
        one("sh bot.sh", portable=True)


def test_a_copy_leaves_out_what_is_not_the_bot():
    kept = ["bot.py", "bot.toml", "lib/data/table.bin", "lib/results/Score.py"]
    left = [".git/HEAD", "lib/.env", "lib/__pycache__/a.pyc", "results/1/run.sqlite", "data/big", "lib/a.log"]
    write("bot", dict.fromkeys([*kept, *left, "venv/pyvenv.cfg", "target/CACHEDIR.TAG"], ""))
    write("bot", {"bot.toml": 'exclude = ["/data/", "*.log"]'})
    os.mkfifo("bot/pipe")
    os.symlink("..", "bot/lib/loop")
    assert names_in(RUN / one("bot").path) == kept


def test_the_run_that_is_starting_is_not_part_of_the_bot_around_it():
    write(".", {"bot.py": ""})
    with new_folder(None) as run:
        assert names_in(run / resolve_bots(["."], run)[0].path) == ["bot.py"]


@pytest.mark.parametrize("line", ["python3 bot.py --deep", "python3 -m bot"])
def test_a_command_has_changed_if_what_its_script_imports_has(line):
    write(".", {"bot.py": "import strategy", "strategy.py": "DEPTH = 1"})
    bot = one(line)
    require_unchanged(bot, RUN)
    write(".", {"strategy.py": "DEPTH = 2"})
    with pytest.raises(BadInput, match=r"strategy\.py"):
        require_unchanged(bot, RUN)


def test_runs_inside_a_bots_folder_are_not_part_of_it():
    write(".", {"bot.py": ""})
    first, second = (resolve_bots(["."], Path(out))[0] for out in ("runs/1", "runs/2"))
    assert names_in("runs/2" / Path(second.path)) == ["bot.py"]
    assert first.sha256 == second.sha256


def test_a_link_out_of_a_folder_is_followed_at_home_and_refused_for_travel():
    write(".", {"bot/bot.py": "", "weights": "0.5"})
    os.symlink("../weights", "bot/weights")
    assert (RUN / one("bot").path / "weights").read_text() == "0.5"
    with pytest.raises(BadInput, match="weights is a link that leads out"):
        one("bot", portable=True)


def test_a_linked_manifest_cannot_quote_a_host_file():
    write(".", {"bot/bot.py": "", "decoy.toml": "hunter2 = 1"})
    os.symlink("../decoy.toml", "bot/bot.toml")
    with pytest.raises(BadInput, match="is a link") as refusal:
        one("bot", portable=True)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("files", [{"bot.toml/a": ""}, {"bot.toml": 'exclude = "*.toml"'}])
def test_a_manifest_that_is_a_folder_or_excludes_itself(files):
    entrant = one(str(write("bot", {"bot.py": "", **files})))
    assert names_in(RUN / entrant.path) == ["bot.py", *files]


def test_a_folders_hash_covers_names_and_contents():
    versions = [{"a": "1"}, {"a": "2"}, {"b": "1"}, {"a": "1", ".gitignore": ""}]
    hashes = [one(str(write(f"v{n}", {"bot.py": "", **files}))).sha256 for n, files in enumerate(versions)]
    assert len(set(hashes)) == 3
    assert hashes[0] == hashes[3]


@pytest.mark.parametrize(("limits", "words"), [(SizeLimits(files=1), "1 files"), (SizeLimits(5), "unpacked")])
def test_limits_bind_a_folder(limits, words):
    write("bot", {"bot.py": "1234", "more": "1234"})
    with pytest.raises(BadInput, match=words):
        one("bot", limits=limits)


@pytest.mark.parametrize("spec", ["my bot.sh", "sh 'my bot.sh' --deep"])
@pytest.mark.parametrize("change", [Path.unlink, lambda path: path.write_text("new")])
def test_a_changed_file_is_refused_with_a_cure_that_works(spec, change):
    write(".", {"my bot.sh": "old"})
    entrant = one(spec, trust=True)
    change(Path("my bot.sh"))
    with pytest.raises(BadInput, match="since the run began") as refusal:
        require_unchanged(entrant, RUN)
    subprocess.run(shlex.split(str(refusal.value).splitlines()[-1]), check=True)
    require_unchanged(entrant, RUN)
    assert Path("my bot.sh").read_text() == "old"


def test_a_sample_runs_from_the_runs_copy_once_its_install_is_gone(monkeypatch):
    entrant = one("sample:random")
    monkeypatch.setattr("referee.bots.stored.bundled", lambda name: Path("uninstalled"))
    program = prepare(entrant, RUN, python=None, sandbox=False)
    assert Path(program.argv[-1]).is_relative_to(RUN.resolve())
    assert output_of(program) == ""


def test_a_commands_hash_covers_its_words_and_files_but_not_its_log():
    write(".", {"bot.sh": "old"})
    plain, logging = one("sh bot.sh"), one("sh bot.sh --log out.txt")
    write(".", {"out.txt": "made by the bot"})
    require_unchanged(logging, RUN)
    write(".", {"bot.sh": "new"})
    assert len({plain.sha256, logging.sha256, one("sh bot.sh").sha256}) == 3


def test_a_damaged_copy_is_refused_and_copying_again_fixes_it():
    entrant = one(str(write("bot", {"bot.py": "old"})))
    write(RUN / entrant.path, {"bot.py": "new"})
    with pytest.raises(BadInput, match=f"{entrant.path}, has changed"):
        require_unchanged(entrant, RUN)
    assert one("bot") == entrant
    require_unchanged(entrant, RUN)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
@pytest.mark.parametrize("name", ["bot.toml", "Bot.TOML", "bot.toml.txt"])
def test_a_manifest_as_windows_saves_it(encoding, name):
    write(
        ".",
        {name: 'name = "Ёжик в тумане"\r\nrun = ["node", "a.js"]\r\nexclude = "data"\r\n'.encode(encoding)},
    )
    assert read_manifest(Path()) == Manifest(("node", "a.js"), None, "Ёжик в тумане", ("data",))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('biuld = "make"', "Did you mean build?"),
        ('Run = "./bot"', "Did you mean run?"),
        ('[bot]\nrun = "./bot"', "Remove the line [bot]"),
        ('build = "make"', "build but no run"),
        ("run = 3", "run must be a command"),
        ("run = []", "run must be a command"),
        ('run = "a\\u0000"', "run must be a command"),
        ('run = "python \'a"', "no closing quotation"),
        ("run = python bot.py", "line 1"),
        ('run =\xa0"./bot"', "no-break space"),
        ('```toml\nrun = "./bot"\n```', "Remove the lines of ```"),
        ("run = “./bot”", "straight quotes"),
        ('run = "src\\main.py"', "backslash"),
        ('name = "a\\u001b[2J"', "printable"),
        ("exclude = [1]", "list of up to 100 patterns"),
        pytest.param("run = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * 70_000, "over 64 KiB", id="long"),
    ],
)
def test_a_bad_manifest(text, words):
    with pytest.raises(BadInput) as refusal:
        one(str(write("bot", {"bot.py": "", "bot.toml": text})))
    assert words in str(refusal.value)
