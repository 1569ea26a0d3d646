"""All that the driver, the commands and the pages know of a kind of run."""

import pkgutil
from collections.abc import Collection
from dataclasses import replace
from typing import ClassVar

from referee.errors import BadInput
from referee.records.entrant import Entrant
from referee.runs import KINDS
from referee.runs.result import Result
from referee.runs.source import MatchSource
from referee.store.plans import Plan
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.text import command_for, printable


class Kind:
    """A kind sets `plan` and `title`, and gives its own `source` and `result`. The rest have defaults.

    An instance follows one run, whose store may be opened again between calls. So it can keep what it has
    worked out, but no store.
    """

    plan: ClassVar[type[Plan]]
    title: ClassVar[str]  # on the pages, after the game's
    template: ClassVar[str] = "table.html"  # of its first page; its own is "runs/NAME/page.html"
    bot_template: ClassVar[str | None] = None  # leads each bot's page, with the values of `Result.page`
    is_ranked: ClassVar[bool] = True  # its bots meet each other, so pages give ranks and a head-to-head
    may_end_early: ClassVar[bool] = False
    takes_entries: ClassVar[bool] = False
    is_of_teams: ClassVar[bool] = False  # so its bots' logs and notes are not the host's to read
    is_one_program: ClassVar[bool] = False  # with other variables, so its bots are neither rivals nor copies

    def source(self, store: Store) -> MatchSource:
        return MatchSource(store)

    def result(self, store: Store, exclude: Collection[str] = ()) -> Result:
        """Of the matches stored so far, without the bots of these names."""
        return Result(store, exclude)

    def finish(self, store: StoreWriter) -> Result:
        """The result to print when play is over. Write any files that go with it here."""
        return self.result(store)

    def extend(self, store: StoreWriter, matches: int | None) -> None:
        """Get ready for `resume`, with its --matches if it has any. Raise BadInput to refuse."""
        if matches is None:
            return
        if matches < (last := store.last_number()):
            more = command_for("resume", store.folder, "--matches", last + matches)
            raise BadInput(
                f"{store.folder} already holds match {last}, and no match is ever dropped. "
                f"--matches is the total: try {more}"
            )
        store.set_plan(replace(store.plan, matches=matches))

    def bots_that_must_start(self, store: Store) -> list[Entrant]:
        """Before play goes on. Any other that cannot start just forfeits."""
        return store.entrants()

    def hosts_own_bots(self, store: Store) -> Collection[int]:
        """The ids of bots that are nobody's entry, which an audit leaves out."""
        return ()

    def why_cards_are_hidden(self, store: Store) -> str | None:
        """None, unless the pages must not show this run's cards."""
        return None


def kind_of(store: Store) -> Kind:
    if store.kind not in KINDS:
        raise BadInput(
            printable(f"{store.folder} is a run of an unknown kind, {store.kind}. Upgrade referee.")
        )
    kind: Kind = pkgutil.resolve_name(KINDS[store.kind].kind)()
    return kind
