"""Declared packages are fetched by name from the host's index, and none of the bot's code runs meanwhile."""

import json
import os
from pathlib import Path

import pytest

from referee.bots.build import commands
from referee.bots.build.prepare import BuildError, prepare, settle_versions
from referee.bots.spec import resolve_bots
from referee.bots.stored import pack, unpack
from referee.errors import HostFault
from referee.system.program import with_advice
from tests.sources.making import make_venv, output_of, program_of, says, write
from tests.support import need

PRINTS = "import word\nprint(word.WORD)"
PYTHON = {"bot.py": PRINTS, "requirements.txt": "word"}
NODE = {"bot.js": "console.log(require('word'))", "package.json": '{"dependencies": {"word": "*"}}'}
CARGO = {
    "src/main.rs": 'fn main() { println!("{}", word::WORD); }',
    "Cargo.toml": (
        '[package]\nname = "player"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nword = "1"'
    ),
}
GO = {
    "main.go": 'package main\nimport "example.test/word"\nfunc main() { println(word.Word) }',
    "go.mod": "module bot\n\ngo 1.19\n\nrequire example.test/word v1.0.0\n",
}
PROJECTS = {
    "sh": PYTHON,
    "npm": NODE,
    "cargo": CARGO,
    "go": GO,
}
EACH_TOOL = ["sh", *(pytest.param(tool, marks=pytest.mark.slow) for tool in ("npm", "cargo", "go"))]


def publish(index, version="1.0.0"):
    index.wheel("word", version, f"WORD = '{version}'")
    index.npm("word", version, {"index.js": f"module.exports = '{version}'"})
    index.crate("word", version, {"src/lib.rs": f'pub const WORD: &str = "{version}";'})
    index.go_module("example.test/word", f"v{version}", {"a.go": f'package word\nconst Word = "{version}"'})


def output_in(folder, entrant):
    return output_of(prepare(entrant, Path(folder), python=None, sandbox=False))


@pytest.mark.parametrize("tool", EACH_TOOL)
def test_a_project_gets_its_packages(tool, index, sandbox):
    need(tool)
    publish(index)
    assert says(write("bot", PROJECTS[tool]), sandbox=sandbox) == "1.0.0"


@pytest.mark.parametrize("tool", EACH_TOOL)
def test_a_resume_and_another_machine_get_the_same_versions(tool, index, monkeypatch):
    need(tool)
    publish(index)
    [entrant] = resolve_bots([str(write("bot", PROJECTS[tool]))], Path("run"))
    settle_versions(entrant, Path("run"), None)
    publish(index, "1.1.0")
    monkeypatch.setenv("REFEREE_CACHE", "empty")
    assert says("bot", run="later") == ("1.0.0" if tool == "go" else "1.1.0")
    assert output_in("run", entrant) == "1.0.0"
    assert output_in("worker", unpack(pack(entrant, Path("run")), entrant, Path("worker"))) == "1.0.0"


@pytest.mark.parametrize("tool", EACH_TOOL)
def test_an_index_that_is_down_is_the_hosts_fault_and_an_unknown_package_the_bots(tool, index):
    need(tool)
    publish(index)
    with pytest.raises(BuildError, match="wxrd"):
        program_of(
            write("typo", {name: text.replace("word", "wxrd") for name, text in PROJECTS[tool].items()})
        )
    index.stop()
    with pytest.raises(HostFault, match="cannot reach its package index"):
        program_of(write("bot", PROJECTS[tool]))


def test_with_no_network_what_needs_nothing_new_still_plays(index):
    publish(index)
    assert says(write("bot", PYTHON)) == "1.0.0"
    index.stop()
    assert says(write("bot", {"bot.py": f"{PRINTS}  # edited"})) == "1.0.0"
    assert says(write("kit", {"bot.py": "print(1)", "requirements.txt": "referee\nmsgpack\n-e ."})) == "1"


@pytest.mark.parametrize(
    ("files", "spec"),
    [
        ({"requirements.txt": "# mine\r\nword<1.1  # why\r\n".encode("utf-16")}, "."),
        ({"requirements.txt": "-r more/a.txt", "more/a.txt": "word==1.0.0 \\\n  --hash=sha256:00"}, "."),
        ({"requirements.txt": "word==1.0.0"}, "bot.py"),
        ({"requirements.txt": "word==1.0.0", "bot.toml": "run = 'python bot.py'"}, "."),
        ({"pyproject.toml": "[project]\nname = 'a'\ndependencies = ['word<1.1', 'referee[web]']"}, "."),
        (
            {
                "pyproject.toml": "[project]\ndependencies = ['word']",
                "uv.lock": '[[package]]\nname = "word"\nversion = "1.0.0"',
            },
            ".",
        ),
        (
            {"bot.py": f"# /// script\r\n# dependencies = [\r\n#   'word<1.1',\r\n# ]\r\n# ///\r\n{PRINTS}"},
            "bot.py",
        ),
    ],
)
def test_the_ways_that_python_declares_them(files, spec, index):
    publish(index)
    publish(index, "1.1.0")
    assert says(write("bot", {"bot.py": PRINTS, **files}) / spec) == "1.0.0"
    assert not any("referee" in path for path in index.asked)


def test_its_own_venv_and_the_chosen_python_come_first(index):
    write("bot", PYTHON)
    make_venv("chosen", word="WORD = 'chosen'")
    assert says("bot", python="chosen") == "chosen"
    make_venv("bot/.venv", word="WORD = 'own'")
    assert says("bot") == "own"
    assert index.asked == []


def test_with_installing_off_nothing_is_fetched_and_a_crash_says_so(index):
    publish(index)
    program = program_of(write("bot", PYTHON), install=False)
    assert "are not installed here" in with_advice(output_of(program), program.advice)
    assert index.asked == []


def test_a_python_bots_files_cannot_redirect_a_fetch_or_run_in_it(index):
    publish(index)
    elsewhere = f"{index.address}/elsewhere"
    files = {
        "requirements.txt": (
            f"--index-url {elsewhere}\n-f {elsewhere}\nword\nother @ {elsewhere}/a.whl\n./local"
        ),
        "pyproject.toml": f"[project]\ndependencies = ['own']\n[tool.uv]\nindex-url = '{elsewhere}'\n"
        f"[tool.uv.sources]\nown = {{ git = '{elsewhere}' }}",
        "uv.toml": f"index-url = '{elsewhere}'",
        "local/setup.py": f"open('{Path.cwd()}/ran', 'w')",
    }
    os.chdir(write("bot", {"bot.py": PRINTS, **files}))
    assert says(".") == "1.0.0"
    index.source_package("unbuilt", files["local/setup.py"])
    with pytest.raises(BuildError, match="unbuilt"):
        program_of(write("../source", {"bot.py": "import unbuilt", "requirements.txt": "unbuilt"}))
    assert not Path("../ran").exists()
    assert [path for path in index.asked if not path.startswith(("/simple/word", "/simple/unbuilt"))] == []


def test_a_bot_that_needs_none_of_what_cannot_be_installed_plays(index, caplog):
    assert says(write("bot", {"bot.py": "print(1)", "requirements.txt": "pywin32==306"})) == "1"
    assert "pywin32" in caplog.text
    assert says(write("other", {"bot.py": "print(1)", "pyproject.toml": "[half"})) == "1"


@pytest.mark.slow
def test_a_node_bots_files_cannot_redirect_a_fetch_or_run_in_it(index):
    need("npm")
    elsewhere, scripts = f"{index.address}/elsewhere", {"postinstall": f"touch {Path.cwd()}/ran"}
    index.npm("word", "1.0.0", {"index.js": "module.exports = 'locked'"}, scripts=scripts)
    index.npm("word", "1.1.0", {"index.js": "module.exports = 'newest'"})
    needs = {"word": "*", "a": f"{elsewhere}/a.tgz", "b": f"git+{elsewhere}/b.git"}
    locked = {"version": "1.0.0", "resolved": f"{elsewhere}/word.tgz", "dependencies": {"a": needs["a"]}}
    files = {
        "package.json": json.dumps({"dependencies": needs, "scripts": scripts}),
        "package-lock.json": json.dumps({"packages": {"node_modules/word": locked}}),
        ".npmrc": f"registry={elsewhere}",
    }
    assert says(write("bot", NODE | files)) == "locked"
    assert not Path("ran").exists()
    assert not any("elsewhere" in path for path in index.asked)


@pytest.mark.slow
def test_a_cargo_bots_files_cannot_redirect_a_fetch(index):
    need("cargo")
    publish(index)
    config = (
        f'[source.crates-io]\nreplace-with = "a"\n[source.a]\nregistry = "sparse+{index.address}/elsewhere/"'
    )
    assert says(write("config", CARGO | {".cargo/config.toml": config})) == "1.0.0"
    manifest = CARGO["Cargo.toml"] + f"\n[patch.crates-io]\nword = {{ git = '{index.address}/elsewhere' }}"
    with pytest.raises(BuildError, match="only by name"):
        program_of(write("patch", CARGO | {"Cargo.toml": manifest}))
    assert not any("elsewhere" in path for path in index.asked)


@pytest.mark.slow
@pytest.mark.parametrize(
    "own", [{}, {"bot.toml": "build = 'cargo build --release'\nrun = 'target/release/player'"}]
)
def test_an_edit_does_not_build_the_crates_again(own, index, sandbox):
    need("cargo")
    stamp = 'fn main() { println!("cargo:rustc-env=AT={:?}", std::time::SystemTime::now()); }'
    index.crate("word", "1.0.0", {"build.rs": stamp, "src/lib.rs": 'pub const WORD: &str = env!("AT");'})
    first = says(write("bot", CARGO | own), sandbox=sandbox)
    write("bot", {"src/main.rs": CARGO["src/main.rs"].replace("{}", "edited {}")})
    assert says("bot", sandbox=sandbox) == f"edited {first}"


@pytest.mark.slow
def test_a_build_script_runs_in_place_of_its_old_output(index, sandbox):
    need("npm")
    strip = "#!/usr/bin/env node\nrequire('./lib.js')"
    lib = (
        "const fs = require('fs'); "
        "fs.writeFileSync('dist/bot.js', `${fs.readFileSync('src/bot.ts')}`.replace(': string', ''))"
    )
    index.npm("strip", "1.0.0", {"cli.js": strip, "lib.js": lib}, bin={"strip-types": "cli.js"})
    package = {"main": "dist/bot.js", "scripts": {"build": "strip-types"}, "devDependencies": {"strip": "1"}}
    files = {
        "src/bot.ts": "const word: string = 'new'; console.log(word)",
        "package.json": json.dumps(package),
    }
    assert says(write("bot", files | {"dist/bot.js": "console.log('stale')"}), sandbox=sandbox) == "new"


def test_its_own_node_modules_need_no_index_also_as_pnpm_leaves_them(index):
    need("node")
    store = "node_modules/.pnpm"
    files = {
        f"{store}/word@1/node_modules/word/package.json": '{"version": "1.0.0"}',
        f"{store}/word@1/node_modules/word/index.js": "module.exports = require('deep')",
        f"{store}/deep@1/node_modules/deep/index.js": "module.exports = 'own'",
        "node_modules/.modules.yaml": "",
    }
    (write("bot", NODE | files) / store / "node_modules").mkdir()
    os.symlink(".pnpm/word@1/node_modules/word", "bot/node_modules/word")
    os.symlink("../deep@1/node_modules/deep", f"bot/{store}/node_modules/deep")
    assert says("bot") == "own"
    assert index.asked == []


def test_a_download_is_capped(index, monkeypatch):
    index.wheel("word", "1.0.0", "#" * (2 << 20))
    monkeypatch.setattr(commands, "FETCH_SPACE_MB", 1)
    with pytest.raises(BuildError, match="limit of 1 MiB"):
        program_of(write("bot", PYTHON))
