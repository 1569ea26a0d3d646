"""The referee works when installed away from its checkout."""

import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support import ROOT, need


def call(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE, **options
    ).stdout


def source_copy():
    """What a clone would hold, uncommitted work included."""
    source = Path("source").absolute()
    for folder in ("referee", "sample_bots", "docs"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "protocol.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    return source


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_referee_runs_its_samples_and_writes_its_kits_and_pages(origin):
    source = source_copy()
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if origin == "wheel":
        call(*pip, "wheel", *offline, "--wheel-dir", "dist", source)
        # Earlier manuals name the extra `web`, which is now part of the plain install.
        (package,) = (f"{wheel}[web]" for wheel in Path("dist").glob("*.whl"))
    else:
        need("git")
        author = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]
        for step in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All of it"]):
            call("git", *step, cwd=source)
        package = f"git+{source.as_uri()}"
    call(*pip, "install", *offline, "--target", "staged", package)
    shutil.rmtree(source)
    (metadata,) = importlib.metadata.distributions(path=["staged"])
    always = {re.match(r"[\w-]+", need)[0] for need in metadata.requires if "extra ==" not in need}
    assert always >= {"hypercorn", "jinja2", "markdown-it-py", "python-multipart", "starlette"}

    call(sys.executable, "-m", "venv", "--without-pip", "env")
    (packages,) = Path("env").absolute().glob("lib/*/site-packages")
    shutil.copytree("staged", packages, dirs_exist_ok=True)
    # The dependencies are borrowed. A folder named in a .pth file has its own .pth files ignored,
    # and with them the editable install of the checkout.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert call("env/bin/python", "-c", "import referee; print(referee.__file__)").startswith(str(packages))

    installed = ["env/bin/python", packages / "bin" / "referee"]
    call(*installed, "new", "mine", "--lang", "python")
    bots = ["sample:random", "sample:random", "sample:heuristic", "mine"]
    table = json.loads(
        call(*installed, "run", "--bots", *bots, "--matches", 4, "--strict", "--format", "json")
    )
    assert [row["matches"] for row in table["standings"]] == [4, 4, 4, 4]
    call(*installed, "report", "--out", "site")
    assert "heuristic" in Path("site/index.html").read_text()
