"""Files that lie beside the package in a checkout, and inside it in a wheel."""

from pathlib import Path


def bundled(name: str) -> Path:
    """The path of `sample_bots` or `protocol.md`."""
    package = Path(__file__).resolve().parent
    in_wheel = package / "_bundled" / name
    return in_wheel if in_wheel.exists() else package.parent / name
