"""Go's standard library, compiled once for all sandboxed builds.

Since 1.20 Go ships it as source only, and a sandbox starts with an empty cache. No bot may write to a cache
that another reads, so we fill one ourselves, and each build gets links to it.
"""

import shlex
from dataclasses import replace
from pathlib import Path

from referee.bots.build import cache
from referee.bots.build.compiling import BUILD_SECONDS, BuildError, build_in_sandbox
from referee.bots.build.launching import Launcher
from referee.bots.build.toolchains import MissingToolchain, find_tool
from referee.system.program import Program
from referee.system.sandbox.mounts import SCRATCH

_USUAL_PACKAGES = (
    "bufio bytes cmp container/heap context encoding/binary encoding/json flag fmt log maps math math/bits "
    "math/rand math/rand/v2 os slices sort strconv strings sync time"
)


def with_go_cache(build: Program, launcher: Launcher) -> Program:
    try:
        go = find_tool("go")
    except MissingToolchain:
        return build
    root = Path(go.path).resolve().parent.parent
    if any(root.glob("pkg/*/fmt.a")):
        return build
    packages = [name for name in _USUAL_PACKAGES.split() if (root / "src" / name).is_dir()]

    def fill(folder: Path) -> None:
        command = launcher.builder(("go", "build", *packages), folder)
        build_in_sandbox(
            replace(command, env={**command.env, "GOCACHE": f"{folder}/go"}), folder, BUILD_SECONDS
        )
        cache.open_to_all(folder)

    try:
        filled = cache.fill_once(cache.cache_root() / "go" / cache.key(go.version, packages), fill) / "go"
    except BuildError:  # no fault of this bot's, whose own build will only be slower
        return build
    script = f'cp -Rs {shlex.quote(str(filled))} "$GOCACHE" && exec "$@"'
    return replace(
        build,
        argv=["/bin/sh", "-c", script, "build", *build.argv],
        env={**build.env, "GOCACHE": f"{SCRATCH}/go-cache"},
        readable=[*build.readable, str(filled)],
    )
