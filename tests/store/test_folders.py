import subprocess
from pathlib import Path

import pytest

from referee.store.folders import new_folder
from tests.support import need


@pytest.mark.parametrize("out", [None, "results/mine"])
@pytest.mark.parametrize("own_files", [[], ["results/paper.txt"]])
def test_git_ignores_the_runs_in_results_and_nothing_else(out, own_files):
    need("git")
    subprocess.run(["git", "init", "--quiet"], check=True)
    for name in own_files:
        Path("results").mkdir()
        Path(name).touch()
    with new_folder(out) as folder:
        (folder / "run.sqlite").touch()
    untracked = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True)
    assert untracked.split() == own_files
