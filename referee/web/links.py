"""Addresses between pages. They are relative, so they hold from disk and under a proxy's prefix."""

from collections.abc import Collection
from dataclasses import dataclass

TABLE = ""


def paged(place: str, page: int) -> str:
    return place if page == 1 else f"{place}/page/{page}"


def file_of(place: str) -> str:
    """Where a report keeps the page that the server has at `place`."""
    return f"{place or 'index'}.html"


@dataclass(frozen=True)
class Links:
    """As seen from the page at `here`, such as "bots/3"."""

    here: str
    on_disk: bool = False
    replays: Collection[int] | None = None  # the matches that have a page; None for all

    def file(self, path: str) -> str:
        return "../" * self.here.count("/") + path or "./"

    def page(self, place: str, number: int = 1) -> str:
        place = paged(place, number)
        return self.file(file_of(place) if self.on_disk else place)

    def bot(self, bot: int) -> str:
        return self.page(f"bots/{bot}")

    def match(self, number: int) -> str | None:
        return self.page(f"matches/{number}") if self.replays is None or number in self.replays else None
