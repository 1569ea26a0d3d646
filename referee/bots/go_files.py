"""Which files of a Go package `go build` would compile on this machine."""

import platform
import re
import sys

_SYSTEMS = (
    "aix android darwin dragonfly freebsd hurd illumos ios js linux netbsd openbsd plan9 solaris wasip1 "
    "windows zos"
)
_PROCESSORS = "386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm"
_PROCESSOR = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386"}.get(
    platform.machine(), platform.machine()
)
_TRUE_TAGS = (sys.platform, _PROCESSOR, "unix", "gc")


def is_built_here(file_name: str, text: str) -> bool:
    """Whether Go compiles this file here, by its name (clock_windows.go) and its `//go:build` line."""
    endings = file_name.removesuffix(".go").split("_")[1:]
    if file_name.startswith("_") or endings[-1:] == ["test"]:
        return False
    for known in (_PROCESSORS, _SYSTEMS):
        if endings and endings[-1] in known.split() and endings.pop() not in _TRUE_TAGS:
            return False
    line = re.search(
        r"^//go:build (.{1,300})", re.split(r"(?m)^package\s", text, maxsplit=1)[0], re.MULTILINE
    )
    return line is None or _is_true(line[1])


def _is_true(constraint: str) -> bool:
    """Each tag becomes 0 or 1, and the expression is then reduced from the inside out."""
    text = re.sub(
        r"[\w.]+", lambda tag: str(int(tag[0] in _TRUE_TAGS or tag[0].startswith("go1."))), constraint
    )
    text, before = "".join(text.split()), ""
    while text != before:
        before = text
        text = re.sub(r"\(([01])\)", r"\1", text).replace("!0", "1").replace("!1", "0")
        if text == before:
            text = re.sub(r"([01])&&([01])", lambda both: min(both.groups()), text)
        if text == before:
            text = re.sub(r"(?<![&!])([01])\|\|([01])(?!&)", lambda either: max(either.groups()), text)
    return text != "0"
