import fcntl
import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The first hides a missing flush, and the second slows every start.
os.environ.pop("PYTHONUNBUFFERED", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does


@pytest.fixture(scope="session")
def session_folder(tmp_path_factory):
    """One folder for all of pytest-xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def private_build_cache(session_folder):
    os.environ["REFEREE_CACHE"] = str(session_folder / "cache")


@pytest.fixture(autouse=True)
def share_the_machine(request, session_folder):
    """A test marked `alone` waits for the others to finish, and holds them off meanwhile."""
    with (
        open(session_folder / "queue.lock", "w") as queue,
        open(session_folder / "machine.lock", "w") as machine,
    ):
        fcntl.flock(queue, fcntl.LOCK_EX)
        fcntl.flock(machine, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
        fcntl.flock(queue, fcntl.LOCK_UN)
        yield


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
