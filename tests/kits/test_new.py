import shlex
from pathlib import Path

import pytest

from referee.tools.kits import KITS, LANGUAGES, find_kit, kit_files
from tests.support import ROOT, referee


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.mark.parametrize("kit", KITS, ids=LANGUAGES)
def test_new_writes_the_whole_kit_and_names_the_file_to_edit(kit):
    done = referee("new", "bots/mine", "--lang", kit.language)
    written = contents("bots/mine")
    assert written == kit_files(kit.language) == contents(ROOT / "sample_bots" / "kits" / kit.language)
    assert {kit.strategy, "README.md"} <= set(written)
    assert f"bots/mine/{kit.strategy}" in done.stdout


def test_every_kit_folder_is_listed():
    assert {path.name for path in (ROOT / "sample_bots" / "kits").glob("*/")} == set(LANGUAGES)


@pytest.mark.parametrize(("said", "meant"), [("C++", "cpp"), ("js", "javascript"), ("Golang", "go")])
def test_a_language_may_go_by_its_usual_names(said, meant):
    assert find_kit(said).language == meant


@pytest.mark.parametrize(
    ("said", "hint"),
    [("pyhton", "Did you mean python?"), ("haskell", "Choose from: python, javascript, cpp")],
)
def test_an_unknown_language_names_the_nearest_and_writes_nothing(said, hint):
    assert hint in referee("new", "mine", "--lang", said, status=2).stderr
    assert not Path("mine").exists()


@pytest.mark.parametrize("name", ["bot.py", "notes.txt"])
def test_a_folder_in_use_is_left_as_it_was(name):
    Path("mine").mkdir()
    Path("mine", name).write_text("a week's work")
    assert f"mine already holds {name}" in referee("new", "mine", status=2).stderr
    assert contents("mine") == {name: b"a week's work"}


def test_a_fresh_repository_counts_as_empty():
    Path(".git").mkdir()
    referee("new", ".")
    assert contents(".") == kit_files("python")


@pytest.mark.parametrize("folder", ["file", "file/mine", "dangling", "x" * 300])
def test_a_path_that_cannot_be_a_folder_is_bad_input(folder):
    Path("file").write_text("kept")
    Path("dangling").symlink_to("nowhere")
    assert "Name a" in referee("new", folder, status=2).stderr
    assert contents(".") == {"file": b"kept"}


@pytest.mark.parametrize("folder", ["мой бот's", "-dash"])
def test_the_commands_it_suggests_survive_a_shell(folder):
    check, run = (shlex.split(line) for line in referee("new", "--", folder).stdout.splitlines()[1:])
    assert check[:2] == ["referee", "check"] and run[:3] == ["referee", "run", "--bots"]
    for word in check[2], run[3]:
        assert Path(word).samefile(folder) and not word.startswith("-")
