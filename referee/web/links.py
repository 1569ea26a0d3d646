"""Addresses between pages. They are relative, so they hold from disk and under a proxy's prefix."""

from collections.abc import Collection
from dataclasses import dataclass

TABLE = ""
FINAL = "final"  # the section of a league's site that shows its published final


def paged(place: str, page: int) -> str:
    return place if page == 1 else f"{place}/page/{page}"


def within(section: str, place: str) -> str:
    return "/".join(filter(None, (section, place)))


def file_of(place: str) -> str:
    """Where a report keeps the page that the server has at `place`."""
    return f"{place or 'index'}.html"


@dataclass(frozen=True)
class Links:
    """As seen from the page at `here`, such as "bots/3"."""

    here: str
    on_disk: bool = False
    replays: Collection[int] | None = None  # the matches that have a page; None for all
    section: str = ""  # where the pages of this run are: at the top, or under FINAL

    @property
    def place(self) -> str:
        """`here`, within its section."""
        return self.here.removeprefix(self.section).removeprefix("/")

    def file(self, path: str) -> str:
        return "../" * self.here.count("/") + path or "./"

    def page(self, place: str, number: int = 1) -> str:
        """Of this run."""
        return self.top(within(self.section, paged(place, number)))

    def top(self, place: str) -> str:
        """Of the site as a whole."""
        return self.file(file_of(place) if self.on_disk else place)

    def data(self, name: str) -> str:
        return self.file(within(self.section, name))

    def bot(self, bot: int) -> str:
        return self.page(f"bots/{bot}")

    def match(self, number: int) -> str | None:
        return self.page(f"matches/{number}") if self.replays is None or number in self.replays else None
