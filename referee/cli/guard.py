"""For commands that run bots themselves, with no table process: nothing outlives them, even their SIGKILL.

The command forks. The child does the work in a session of its own, where a kill of the command's
whole group misses it, and clears up when the parent goes. The parent passes on the terminal's
signals, and clears up if it is the child that goes.
"""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator

from referee.errors import HostFault
from referee.system import process_tree

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@contextlib.contextmanager
def guarded(*, reads_terminal: bool = False) -> Iterator[None]:
    """The body, and all that follows it, runs in the child. The parent exits with the child's status."""
    lifeline, held_by_parent = os.pipe()
    if reads_terminal:
        _wait_for_foreground()
    sys.stdout.flush()
    process_tree.adopt_orphans()
    inherited = process_tree.tree_of(os.getpid())  # the shell's `> >(tee log)` is a child of ours
    # Held back until each side has its handlers.
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, [*_ENDINGS, signal.SIGTSTP])
    if child := os.fork():
        _pass_signals_to(child, reads_terminal)
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        sys.exit(_outlast(child, inherited))
    os.close(held_by_parent)
    os.setsid()
    process_tree.adopt_orphans()
    # A parent that is killed after Ctrl-Z would otherwise leave us stopped for good.
    process_tree.signal_on_parent_death(signal.SIGCONT)
    # trio keeps its footing only when KeyboardInterrupt comes by way of SIGINT.
    for number in _ENDINGS:
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_interrupt_when_cut, args=(lifeline,), daemon=True).start()
    try:
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        yield
    finally:
        process_tree.clear_orphans()


def _interrupt_when_cut(lifeline: int) -> None:
    os.read(lifeline, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def _pass_signals_to(child: int, reads_terminal: bool) -> None:
    def send(number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, number)

    def suspend(*_: object) -> None:
        send(signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        if reads_terminal:
            _wait_for_foreground()
        send(signal.SIGCONT)

    signal.signal(signal.SIGTSTP, suspend)
    for number in _ENDINGS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: send(signal.SIGINT))


def _wait_for_foreground() -> None:
    """Job control does not reach the child, which would take what is typed at the shell."""
    with contextlib.suppress(OSError):
        while os.tcgetpgrp(0) != os.getpgrp():
            os.kill(os.getpid(), signal.SIGSTOP)


def _outlast(child: int, spare: list[int]) -> int:
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    process_tree.clear_orphans(spare)
    if status == -signal.SIGINT:
        return 128 + signal.SIGINT
    if status < 0:
        raise HostFault(
            f"The referee was killed by signal {-status}. Look for what kills it, such as a lack of memory."
        )
    return status
