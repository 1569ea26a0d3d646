"""What plays is what the source says, built by the project's own tool."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from referee.bots.build import cache
from referee.bots.build.prepare import BuildError
from tests.sources.making import commit_all, make_venv, names_in, output_of, program_of, says, write
from tests.support import need

MAIN = "#include <stdio.h>\nint main(void) { puts(WORD); }\n"
MAKE = "CFLAGS += -DWORD='\"%s\"'\nmybot: main.o\n\t$(CC) -o $@ $^\n"
CMAKE = 'cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_compile_definitions(WORD="new")\n'


@pytest.mark.parametrize(
    "own", [{}, {"bot.toml": "run = './mybot'"}, {"bot.toml": "build = 'make'\nrun = './mybot'"}]
)
def test_a_stale_object_file_never_wins(own, sandbox):
    need("cc", "make")
    write("bot", {"main.c": MAIN.replace("WORD", '"stale"'), "Makefile": MAKE % "new", **own})
    subprocess.run(["make", "-s"], cwd="bot", check=True)
    assert says(write("bot", {"main.c": MAIN}), sandbox=sandbox) == "new"


@pytest.mark.slow
def test_cmake_with_a_build_folder_from_another_path(sandbox):
    need("cc", "cmake")
    write("old", {"code/main.c": MAIN, "CMakeLists.txt": CMAKE + "add_executable(player code/main.c)"})
    subprocess.run(["cmake", "-B", "build"], cwd="old", check=True, capture_output=True)
    assert says(Path("old").rename("bot"), sandbox=sandbox) == "new"


def test_of_several_programs_the_bots_is_taken_or_else_run_is_asked_for():
    need("cc", "make")
    files = {"a.c": MAIN.replace("WORD", '"a"'), "b.c": MAIN.replace("WORD", '"b"'), "Makefile": "all: a b"}
    with pytest.raises(BuildError, match="several programs: a, b") as refusal:
        program_of(write("bot", files))
    assert says(write("bot", {"bot.toml": str(refusal.value).splitlines()[1]})) == "a"
    files = {
        "main.c": MAIN,
        "train.c": MAIN,
        "Makefile": (
            "all: x y\nx: train.c\n\tcc -DWORD='\"x\"' -o x $^\ny: main.c\n\tcc -DWORD='\"y\"' -o y $^"
        ),
    }
    assert says(write("other", files)) == "y"


@pytest.mark.parametrize("makefile", ["report:\n\ttouch report", "report:\n\tno-such-latex", "all: tests"])
def test_a_makefile_that_builds_no_bot(makefile, caplog, sandbox):
    need("cc", "make")
    files = {"main.c": MAIN.replace("WORD", '"plain"'), "tests.c": "int main() {}", "Makefile": makefile}
    assert says(write("bot", files), sandbox=sandbox) == "plain"
    assert "Makefile was not used" in caplog.text


def test_a_scripts_makefile_is_run_only_for_its_c_code():
    need("cc", "make")
    assert says(write("plain", {"bot.py": "print(1)", "Makefile": f"all:\n\ttouch {Path.cwd()}/ran"})) == "1"
    assert not Path("ran").exists()
    files = {
        "bot.py": "import ctypes\nprint(ctypes.CDLL('./fast.so').value())",
        "fast.c": "int value(void) { return 2; }",
        "fast.so": "stale",
        "Makefile": "fast.so: fast.c\n\t$(CC) -shared -o $@ $^",
    }
    assert says(write("bot", files)) == "2"


def test_a_variable_is_in_a_builds_key_or_is_kept_from_it(monkeypatch):
    write("bot", {"bot.toml": "build = 'echo $CXXFLAGS $OTHER > seen'\nrun = 'cat seen'"})
    for word in ("one", "two"):
        monkeypatch.setenv("CXXFLAGS", word)
        monkeypatch.setenv("OTHER", word)
        assert says("bot") == word


@pytest.mark.slow
def test_cargo_with_vendored_crates_and_its_own_edition(sandbox):
    need("cargo")
    files = {
        "Cargo.toml": (
            '[package]\nname = "player"\nversion = "0.1.0"\nedition = "2015"\n[dependencies]\nword = "1"'
        ),
        "src/main.rs": 'extern crate word;\nfn main() { let async = word::WORD; println!("{}", async); }',
        "src/bin/train.rs": "fn main() {}",
        ".cargo/config.toml": (
            '[source.crates-io]\nreplace-with = "here"\n[source.here]\ndirectory = "vendor"'
        ),
        "vendor/word/Cargo.toml": '[package]\nname = "word"\nversion = "1.0.0"',
        "vendor/word/src/lib.rs": 'pub const WORD: &str = "new";',
        "vendor/word/.cargo-checksum.json": json.dumps({"files": {".github/ci.yml": "0" * 64}}),
    }
    assert says(write("bot", files), sandbox=sandbox) == "new"


def both_versions(spec="."):
    return says(spec, run="results/1"), says(f"git:HEAD:{spec}", run="results/1")


@pytest.mark.parametrize("how", ["path", "finder", "copy", "PYTHONPATH"])
def test_an_install_of_the_bot_itself_does_not_play_in_its_place(how, monkeypatch):
    code = "src" if how != "finder" else "code"
    write(".", {"bot.py": "import brain", f"{code}/brain/__init__.py": "print('old')", "pyproject.toml": ""})
    commit_all(ignored=".venv")
    finder = f"""import importlib.util, sys
MAPPING = {{'brain': '{Path.cwd()}/code/brain'}}
class Finder:
    def find_spec(name, path, target):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)"""
    installed = {
        "path": {"a.pth": f"{Path.cwd()}/src"},
        "finder": {"a.pth": "import __editable___brain_finder", "__editable___brain_finder.py": finder},
        "copy": {"brain.py": "print('stale')"},
    }
    write(make_venv(".venv"), installed.get(how, {}))
    monkeypatch.setenv("PYTHONPATH", f"{Path.cwd()}/src" * (how == "PYTHONPATH"))
    write(".", {f"{code}/brain/__init__.py": "print('new')"})
    assert both_versions() == ("new", "old")


def test_a_revision_does_not_get_a_module_that_only_the_working_tree_has():
    write(".", {"bot.py": "import later"})
    commit_all(ignored=".venv")
    write(make_venv(".venv"), {"a.pth": f"{Path.cwd()}/lib"})
    write(".", {"lib/later.py": "print('new')"})
    new, old = both_versions()
    assert new == "new" and "No module named 'later'" in old


def test_a_revision_has_its_own_workspace_and_not_the_working_trees_node_modules(sandbox):
    need("node")
    files = {
        "package.json": '{"workspaces": ["packages/*"]}',
        "packages/brain/package.json": '{"name": "brain", "version": "1.0.0"}',
        "packages/brain/index.js": "console.log('old')",
        "bot.js": "require('brain'); try { require('extra') } catch {}",
    }
    write(".", files)
    commit_all(ignored="node_modules")
    write(
        ".",
        {"packages/brain/index.js": "console.log('new')", "node_modules/extra.js": "console.log('extra')"},
    )
    os.symlink("../packages/brain", "node_modules/brain")
    versions = [says(spec, run="results/1", sandbox=sandbox).split() for spec in (".", "git:HEAD")]
    assert versions == [["new", "extra"], ["old"]]


@pytest.mark.parametrize("spec", [".", "./bot.py"])
def test_a_revision_takes_ignored_data_from_the_working_tree_but_no_product_or_secret(spec, caplog):
    names = [
        "weights.json",
        "models/a.bin",
        "helper.py",
        "fast.o",
        "dist/table.json",
        ".env",
        "untracked.txt",
    ]
    write(".", {"bot.py": f"import os\nprint(*filter(os.path.exists, {names}))"})
    commit_all(ignored="\n".join(names[:-1]))
    write(".", dict.fromkeys(names, ""))
    assert says(f"git:HEAD:{spec}", run="results/1") == "weights.json models/a.bin"
    assert "git ignores models/a.bin, weights.json" in caplog.text


def test_each_process_has_its_own_working_copy(sandbox):
    source = (
        "import os\nprint(os.path.exists('table'), open('notes').read())\n"
        "open('table', 'w')\nopen('notes', 'a').write('!')"
    )
    program = program_of(write("bot", {"bot.py": source, "notes": "as sent"}), sandbox=sandbox)
    assert [output_of(program, sandbox=sandbox) for _ in range(2)] == ["False as sent"] * 2


def test_data_is_copied_neither_into_the_cache_nor_for_each_process(monkeypatch, sandbox):
    monkeypatch.setenv("REFEREE_CACHE", "cache")
    data = {"big": bytes(20 << 20), **{f"many/{n}": bytes(8192) for n in range(600)}}
    write(
        "bot", {"bot.toml": "build = 'cat big many/* | wc -c > size'\nrun = 'cat size; wc -c < big'", **data}
    )
    program = program_of("bot", sandbox=sandbox)
    assert output_of(program, sandbox=sandbox).split() == [str(sum(map(len, data.values()))), str(20 << 20)]
    assert cache.size_of(Path("cache/builds")) < 100_000
    assert cache.size_of(Path(program.template[0])) < 100_000


def test_the_cache_drops_what_is_old_or_too_much_unless_it_is_in_use(monkeypatch):
    root = cache.make_cache(Path("cache"))

    def add(name, days, users=""):
        cache.fill_once(root / "builds" / name, lambda folder: write(folder, {"a": bytes(100)}))
        (mark := root / "builds" / f"{name}.done").write_text(f"100 {users}")
        return mark, (time.time() - days * 86400,) * 2

    ages = [add("recent", 1), add("crowded-out", 2), add("old", 31), add("playing", 31, os.getpid())]
    for mark, times in ages:
        os.utime(mark, times)
    add("new", 0)
    assert {path.parent.name for path in root.glob("*/*/a")} == {"new", "recent", "crowded-out", "playing"}
    monkeypatch.setattr(cache, "MAX_BYTES", 350)
    add("newer", 0)
    assert {path.parent.name for path in root.glob("*/*/a")} == {"newer", "new", "recent", "playing"}


def test_a_slow_build_is_announced(capfd):
    program_of(write("slow-one", {"bot.toml": "build = 'sleep 0.7'\nrun = 'true'"}))
    assert capfd.readouterr().err == "Building slow-one...\n"


@pytest.mark.parametrize("folder", ["bot", "out", "tmp"])
def test_a_build_that_swaps_its_folders_for_links_is_refused(folder, sandbox):
    decoy = write("decoy", {"a": ""}).resolve()
    build = f"cd .. && rm -r {folder} && ln -s {decoy} {folder}"
    with pytest.raises(BuildError, match="removed its own folder"):
        program_of(write("bot", {"bot.toml": f"build = '{build}'\nrun = 'true'"}), sandbox=sandbox)
    assert names_in(decoy) == ["a"]


def test_a_build_may_write_over_a_large_file(sandbox):
    files = {"table": bytes(2 << 20), "bot.toml": "build = 'echo new > table'\nrun = 'cat table'"}
    assert says(write("bot", files), sandbox=sandbox) == says("bot", sandbox=sandbox) == "new"


def test_a_failing_build_script_stops_only_a_bot_that_may_be_its_output():
    need("npm")
    files = {"bot.js": "console.log(1)", "package.json": '{"scripts": {"build": "false"}}'}
    assert says(write("plain", files)) == "1"
    with pytest.raises(BuildError, match="its build failed"):
        program_of(write("built", files | {"bot.ts": ""}))
