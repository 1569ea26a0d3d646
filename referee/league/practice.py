"""A league's own matches as a kind of run. Only its host plays them."""

from referee.errors import BadInput
from referee.runs.kind import Kind
from referee.store.plans import LeaguePlan
from referee.store.writer import StoreWriter


class Practice(Kind):
    plan = LeaguePlan
    title = "league"
    takes_entries = True

    def extend(self, store: StoreWriter, matches: int | None) -> None:
        raise BadInput(f"{store.folder} is a league. To play more: referee league play {store.folder}")
