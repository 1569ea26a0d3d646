"""BOT,KEY=VALUE and git:REV."""

import io
import os
import zipfile
from pathlib import Path

import pytest

from referee.bots.build.prepare import prepare
from referee.bots.spec import resolve_bots
from referee.bots.syntax import Spec, parse_spec, with_variables
from referee.errors import BadInput
from referee.league.submitting import pack
from tests.sources.making import git, need_sandbox, output_of, says, write
from tests.support import need

RUN = Path("run")


@pytest.fixture
def files():
    names = ["mine/bot.py", "bot.py", "a/bot.py", "w.json", "data/w.json", "x,y=1.py", "my bot.py"]
    write(".", dict.fromkeys(names, ""))


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("mine,DEPTH=4,BIAS=0.3", Spec("mine", (("BIAS", "0.3"), ("DEPTH", "4")))),
        ("new=mine,D=4", Spec("mine", (("D", "4"),), "new")),
        ("mine,FAST=true", Spec("mine", (("FAST", "true"),))),
        ("mine,W=w.json,DIR=data", Spec("mine", (("DIR", "data"), ("W", "w.json")))),
        ("mine,DIR=data", Spec("mine", (("DIR", "data"),))),
        ("mine,W=1,2,3,E=", Spec("mine", (("E", ""), ("W", "1,2,3")))),
        ("my bot.py,D=1", Spec("my bot.py", (("D", "1"),))),
        ("sample:random,D=1", Spec("sample:random", (("D", "1"),))),
        ("git:HEAD~1,D=1", Spec("git:HEAD~1", (("D", "1"),))),
        ("missing,D=1", Spec("missing", (("D", "1"),))),
        ("x,y=1.py,D=1", Spec("x,y=1.py", (("D", "1"),))),
        ("sh bot.py,D=1", Spec("sh bot.py", (("D", "1"),))),
        ("sh bot.py --deep ,D=1", Spec("sh bot.py --deep", (("D", "1"),))),
        ("x,y=1.py", Spec("x,y=1.py")),
        ("bot.py,RIVAL=mine", Spec("bot.py", (("RIVAL", "mine"),))),
        ("a,b=bot.py", Spec("bot.py", name="a,b")),
        ("a,b=sh bot.py", Spec("sh bot.py", name="a,b")),
        ("p,q=cat", Spec("cat", name="p,q")),
        ("a,b=mine,D=1", Spec("mine", (("D", "1"),), "a,b")),
        ("sh bot.py --set a=1,b=2", Spec("sh bot.py --set a=1,b=2")),
    ],
)
def test_how_a_spec_is_read(files, text, spec):
    assert parse_spec(text) == spec
    if spec.variables:
        assert parse_spec(with_variables(spec.bot, dict(spec.variables))) == Spec(spec.bot, spec.variables)


@pytest.mark.parametrize(
    ("specs", "words"),
    [
        (["mine,A=1,A=2"], "sets A twice"),
        (["mine,UID=1"], "cannot be called UID"),
        (["mine,DEPTH"], "write mine,KEY=VALUE"),
        (["n=mine,A=1", "n=mine,A=2"], "both called n"),
        (["git:HEAD"], "inside the bot's git repository"),
    ],
)
def test_bad_specs(files, specs, words):
    with pytest.raises(BadInput, match=words):
        resolve_bots(specs, RUN)


def test_names_tell_variants_apart(files):
    long = "A=" + "1" * 70
    specs = ["mine", "mine,D=4", "mine,W=data/w.json", f"bot.py,{long},Z=1", f"bot.py,{long},Z=2"]
    names = [entrant.name for entrant in resolve_bots(specs, RUN)]
    assert names == ["mine", "mine,D=4", "mine,W=data_w.json", "bot,Z=1", "bot,Z=2"]


@pytest.mark.parametrize("sandbox", [False, True])
def test_variants_share_a_build_and_get_their_own_values(sandbox):
    if sandbox:
        need_sandbox()
    write("bot", {"bot.toml": 'build = "date +%N >built"\nrun = "cat built; printenv RANDOM"'})
    bots = resolve_bots(["bot,RANDOM=1", "bot,RANDOM=it's $HOME"], RUN)
    programs = [prepare(bot, RUN, python=None, sandbox=sandbox) for bot in bots]
    first, second = (output_of(program, sandbox=sandbox).splitlines() for program in programs)
    assert (first[0], first[1], second[1]) == (second[0], "1", "it's $HOME")


def test_a_variable_does_not_reach_the_sandboxs_launcher():
    need_sandbox()
    # The loader then lists a program's libraries in place of running it, which would end the launcher.
    write("bot", {"bot.toml": 'run = ["true"]'})
    assert "libc.so" in says("bot,LD_TRACE_LOADED_OBJECTS=1", sandbox=True)


@pytest.fixture
def repository():
    need("git")
    write("repo", {"bots/mine/bot.py": "from helper import *", "shared.txt": "", ".gitignore": "run\n"})
    os.chdir("repo")
    os.symlink("../../shared.txt", "bots/mine/shared.txt")
    git("init", "-q")
    for version in (1, 2):
        write(".", {"bots/mine/helper.py": f"print({version})"})
        git("add", ".")
        git("commit", "-qm", "Change it")


def test_a_bot_from_git(repository):
    [folder] = resolve_bots(["bots/mine"], RUN)
    write(".", {"bots/mine/helper.py": "print(3)"})
    index = Path(".git/index").read_bytes()
    head, old = resolve_bots(["git:HEAD:bots/mine", "git:HEAD~1:bots/mine,D=1"], RUN)
    assert (head.sha256, head.commit) == (folder.sha256, git("rev-parse", "HEAD"))
    assert (head.name, old.name) == ("mine@HEAD", "mine@HEAD~1,D=1")
    os.chdir("bots/mine")
    specs = ["git:HEAD~1", "git:HEAD~1:./bot.py", "git:HEAD:bots/mine/bot.py", "."]
    assert [says(spec, run="../../run") for spec in specs] == ["1", "1", "2", "3"]
    assert Path("../../.git/index").read_bytes() == index


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("git:", "revision is missing"),
        ("git:--all", "revision is missing"),
        ("git:HEAD~9", "no commit HEAD~9"),
        ("git:HEAD:mine", "HEAD has no mine"),
        ("git:HEAD:../x", "leads out of the repository"),
    ],
)
def test_what_git_does_not_have(repository, spec, words):
    with pytest.raises(BadInput, match=words):
        resolve_bots([spec], RUN)


def test_submit_takes_a_revision_and_refuses_variables(repository):
    os.remove("bots/mine/shared.txt")
    git("commit", "-qam", "Drop the link")
    write(".", {"bots/mine/helper.py": "print(3)"})
    upload = pack("git:HEAD:bots/mine")
    assert (upload.filename, upload.name) == ("mine.zip", "mine")
    assert zipfile.ZipFile(io.BytesIO(upload.data)).read("helper.py") == b"print(2)"
    with pytest.raises(BadInput, match="an entry has no variables"):
        pack("bots/mine,D=1")
