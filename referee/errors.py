"""Errors that a user can act on. The command line prints their text, with no traceback."""

from collections.abc import Iterable

INTERRUPTED = 130  # the exit status after Ctrl-C or SIGTERM


class RefereeError(Exception):
    """Its text says who, what, and what to do next."""

    exit_status = 2


class BadInput(RefereeError):
    """Something the user gave us cannot be used."""


class HostFault(RefereeError):
    """The machine failed us (disk, descriptors, a missing facility). Never a bot's forfeit."""

    exit_status = 3


def errors_in(error: BaseException) -> list[BaseException]:
    """The error itself, or all that its groups hold. Those that say the same count once."""
    if not isinstance(error, BaseExceptionGroup):
        return [error]
    inside = (one for member in error.exceptions for one in errors_in(member))
    return list({(type(one), str(one)): one for one in inside}.values())


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest of `choices`, or all of them if none is near."""
    import difflib

    known = list(choices)
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    if nearest:
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(known)}." if known else "There is none to choose from."
