"""What a snapshot, a build and a working copy cost: python -m benchmarks.builds

Figures are CPU seconds, with those of child processes. It needs Cargo, and takes about two minutes.
"""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from referee.bots.build.prepare import prepare
from referee.bots.snapshots import copy_listing
from referee.bots.spec import resolve_bots
from referee.system.program import in_working_copy

KIT = Path(__file__).resolve().parent.parent / "sample_bots" / "kits" / "rust"
ROUNDS = 3
# A crate that takes as long to compile as a few usual ones.
CRATE = "\n".join(
    f'pub fn f{n}(mut all: Vec<[u32; {n}]>) -> String {{ all.sort(); format!("{{all:?}}") }}'
    for n in range(1, 60)
)


def cpu_seconds(work, *arguments, **options):
    before = sum(os.times()[:4])
    work(*arguments, **options)
    return sum(os.times()[:4]) - before


def program_of(spec):
    [entrant] = resolve_bots([spec], Path("run"))
    return prepare(entrant, Path("run"), python=None, sandbox=False)


def cargo_edit():
    files = {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition="2021"\n[dependencies]\nlarge = "1"',
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "own"\n[source.own]\ndirectory = "vendor"',
        "vendor/large/Cargo.toml": '[package]\nname = "large"\nversion = "1.0.0"\nedition = "2021"',
        "vendor/large/.cargo-checksum.json": '{"files": {}}',
        "vendor/large/src/lib.rs": CRATE,
    }
    copy_listing(files | {f"src/{path.name}": path for path in KIT.glob("*.rs")}, Path("rust"))
    own, ours = [], []
    for edit in range(ROUNDS + 1):
        with open("rust/src/main.rs", "a") as source:
            print(f"// {edit}", file=source)
        own.append(cpu_seconds(subprocess.run, ["cargo", "build", "--release", "-q"], cwd="rust", check=True))
        ours.append(cpu_seconds(program_of, "rust"))
    print(f"Cargo, first build: {ours[0]:.2f} s, against the author's {own[0]:.2f} s")
    print(f"Cargo, after an edit: {median(ours[1:]):.2f} s, against the author's {median(own[1:]):.2f} s")


def working_copies(program, number):
    for _ in range(number):
        with in_working_copy(program):
            pass


def large_data():
    copy_listing({"bot.py": "", "weights": "0" * (100 << 20)}, Path("large"))
    seconds = cpu_seconds(working_copies, program_of("large"), 500)
    print(f"A working copy of a bot with 100 MiB of data: {seconds * 2:.2f} ms")


def crowded_folder():
    copy_listing({f"{n}.py": "import random" for n in range(5000)}, Path("crowd"))
    seconds = cpu_seconds(lambda: [program_of(f"crowd/{n}.py") for n in range(50)])
    print(f"Taking and preparing a lone Python file among 5,000: {seconds * 20:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["REFEREE_CACHE"] = "cache"
        large_data()
        crowded_folder()
        cargo_edit()
