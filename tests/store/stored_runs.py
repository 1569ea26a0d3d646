import json
import shutil

from tests.support import exported, referee


def require_whole(fixtures, name):
    """The stored run gives the result, the last match and the digest that are recorded beside it."""
    shutil.copytree(fixtures / name, "run")
    stored = json.loads((fixtures / f"{name}.json").read_text())
    now = json.loads(referee("table", "run", "--format", "json").stdout)
    assert {key: now[key] for key in stored["result"]} == stored["result"]
    last = exported("run")[-1]
    assert {key: last[key] for key in stored["last match"]} == stored["last match"]
    assert stored["digest"] in referee("verify", "run").stdout
