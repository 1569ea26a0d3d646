"""A lone file's snapshot has what it imports, includes or names, and no more."""

import os
from pathlib import Path

import pytest

from referee.bots.folders import copy_upload
from referee.bots.size_limits import SizeLimits
from referee.bots.spec import resolve_bots
from referee.bots.stored import files_of, require_unchanged
from referee.errors import BadInput
from referee.league.submitting import pack
from tests.sources.making import says, write
from tests.support import need

RUN = Path("run")
CROWD = dict.fromkeys(["crowd.py", "crowd.js", "crowd.h", "crowd.rs", "crowd.json", "crowd/a", ".env"], "")


def snapshot_of(*specs, **options):
    entrant = resolve_bots(specs, RUN, **options)[0]
    return sorted(set(files_of(entrant, RUN)) - {"referee-entry"})


@pytest.mark.parametrize(
    ("tool", "files"),
    [
        ("sh", {"a.py": "# import crowd\n'import crowd'\nopen('.env'); open('.')"}),
        (
            "sh",
            {
                "a.py": "def f():\n  import b, c.d",
                "b.py": "from c import e",
                "c/d.py": "",
                "c/e.py": "from . import f",
                "c/f.py": "",
                "c/__init__.py": "",
            },
        ),
        ("sh", {"a.py": "from b import *\ntype Newer[T] = T", "b.py": "import_module('c')", "c.py": ""}),
        (
            "sh",
            {
                "a.py": "join(HERE, 'data', name); f'{HERE}/w{n}.bin'; HERE + '/.cfg'",
                "data/x/y": "",
                "w1.bin": "",
                ".cfg": "",
            },
        ),
        ("sh", {"agents/a.py": "from util.b import c\nopen('../data/w')", "util/b.py": "", "data/w": ""}),
        (
            "sh",
            {
                "a.js": "import './b.js'; require(\"./c\") // it's",
                "b.js": "read(`w.json`)",
                "c.js": "",
                "w.json": "",
                "package.json": "{}",
            },
        ),
        ("sh", {"a.sh": "exec python b.py < $(dirname $0)/in", "b.py": "import c", "c.py": "", "in": ""}),
        ("sh", {"a.rb": "require_relative 'b'", "b.rb": ""}),
        ("sh", {"a.pl": "use B::C;", "B/C.pm": "use D;", "D.pm": ""}),
        ("sh", {"a": "\x7fELF\0someweights.binand", "weights.bin": ""}),
        (
            "cc",
            {
                "a.c": "#define NAME <b c.h>\n#include NAME\n#if 0\n#include <crowd.h>\n#endif",
                "src/b c.h": "",
                "src/b c.c": "",
            },
        ),
        (
            "rustc",
            {
                "a.rs": 'mod b;\n// mod crowd;\nfn main() { include_str!(concat!("w", ".txt")); }',
                "b/mod.rs": "mod c;",
                "b/c.rs": "",
                "w.txt": "",
            },
        ),
        (
            "go",
            {
                "a.go": 'package main\nimport _ "m/b"\nfunc main() {}',
                "go.mod": "module m",
                "b/b.go": "package b",
                "c.go": "package main",
            },
        ),
    ],
)
def test_what_goes_along(tool, files):
    need(tool)
    entry = write("mine", CROWD | files) / next(iter(files))
    assert snapshot_of(str(entry)) == sorted(files)


def test_a_variable_may_name_a_file():
    write(".", {"a.py": "", "w/1.json": "", "w/2.json": ""})
    assert snapshot_of("a.py,WEIGHTS=w/1.json") == ["a.py", "w/1.json"]


def test_another_bot_of_the_run_never_goes_along(caplog):
    write(".", {"a.py": "import b\nopen('rivals')", "b.py": "", "rivals/c/bot.py": "", "rivals/notes": ""})
    assert snapshot_of("a.py", "b.py", "rivals/c") == ["a.py", "rivals/notes"]
    assert "a.py does not get b.py" in caplog.text
    assert "b.py" in snapshot_of("a.py", "sample:random")
    caplog.clear()
    write(".", {"a.py": "print('b')"})
    assert snapshot_of("a.py", "b.py") == ["a.py"] and not caplog.text


@pytest.mark.parametrize("name", ["../roster.csv", "link"])
def test_a_strangers_file_gets_no_data_from_outside_its_folder(name):
    write(".", {"in/a.py": f"open('{name}')", "roster.csv": ""})
    os.symlink("../roster.csv", "in/link")
    with pytest.raises(BadInput, match="lies outside its folder"):
        snapshot_of("in/a.py", portable=True)


@pytest.mark.parametrize("trust", [False, True])
def test_its_hash_covers_its_neighbours_and_an_edit_of_one_never_plays(trust):
    for word in ("one", "two"):
        write(word, {"bot.py": "import strategy", "strategy.py": f"print('{word}')"})
    one, two = resolve_bots(["one/bot.py", "two/bot.py"], RUN, trust=trust)
    assert one.sha256 != two.sha256
    write("one", {"strategy.py": "print('edited')"})
    if trust:
        with pytest.raises(BadInput, match=r"strategy\.py has changed"):
            require_unchanged(one, RUN)
    assert files_of(one, RUN)["strategy.py"].read_text() == "print('one')"


def test_it_is_the_same_bot_in_a_league():
    write(
        "mine",
        {"cards/a.py": "from cards.b import *", "cards/b.py": "print(open('w').read())", "cards/w": "new"},
    )
    upload = pack("mine/cards/a.py")
    sha256, _ = copy_upload(
        write(".", {"sent": upload.data}) / "sent", upload.filename, Path("league"), SizeLimits()
    )
    assert sha256 == resolve_bots(["mine/cards/a.py"], RUN)[0].sha256
    assert says(f"league/bots/{sha256}") == "new"
