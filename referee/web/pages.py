"""Every page as text. The server and the static report share this, so they show the same."""

import functools
import json
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from referee.errors import BadInput
from referee.league.environment import Environment
from referee.output import charts
from referee.output import standings as formats
from referee.records.entrant import Entrant
from referee.records.match import FORFEIT_KINDS, Forfeit, SeatResult
from referee.records.review import Finding
from referee.records.settings import Limits, Settings
from referee.records.story import FORFEIT_WORDS
from referee.runs.kind import Kind, kind_of
from referee.store.reader import PublicStore, Store
from referee.store.reviews import saved_review
from referee.text import count, printable
from referee.tools.kits import KITS
from referee.web import documents
from referee.web.frames import encode_match
from referee.web.links import TABLE, Links, paged, within
from referee.web.names import short_names
from referee.web.privacy import PathHider
from referee.web.snapshot import Snapshot

STATIC = Path(__file__).with_name("static")
PAGE_SIZE = 50
SMALL_HEAT_MAP = 10
LARGEST_HEAT_MAP = 120
MOST_FORFEITS = 20
MOST_GAPS = 6


class NoSuchPage(BadInput):
    pass


class RunReplaced(NoSuchPage):
    """The folder was deleted and run again."""


class Seat(NamedTuple):
    number: int
    entrant: Entrant
    result: SeatResult


class Listed(NamedTuple):
    """A match in a list, its seats in finishing order."""

    number: int
    seats: list[Seat]


class Pager(NamedTuple):
    place: str
    page: int
    pages: int
    left_out: bool  # a report lists only the latest


class LeagueFacts(NamedTuple):
    """What a served league tells those who write for it."""

    settings: Settings
    terms: tuple[tuple[str, str], ...]  # its quotas and closing time in words, each with a label
    environment: Environment
    wheels: list[str]


@dataclass(frozen=True)
class OnDisk:
    """How much of a run a report holds."""

    replays: Collection[int]
    most_pages: int


def content_policy(*, on_disk: bool) -> str:
    # Browsers differ on whether a file's neighbours are 'self'.
    own = "'self' file:" if on_disk else "'self'"
    policy = f"default-src 'none'; script-src {own}; style-src {own}; img-src {own}; base-uri 'none'"
    policy += "; form-action 'none'"
    return policy if on_disk else f"{policy}; connect-src 'self'; frame-ancestors 'none'"


def _duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return "no limit"
    return f"{milliseconds} ms" if 0 < milliseconds < 1000 else f"{milliseconds / 1000:g} s"


def _rule_value(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _in_words(finding: Finding) -> str:
    cost = f"{finding.cost:.2f} points ({finding.low:.2f} to {finding.high:.2f})"
    return printable(f"chose {finding.move}, but {finding.better} is better by {cost}.")


def _as_text(value: object) -> object:
    """For all that a template prints: no control character or bidi override reaches a page."""
    return printable(value) if type(value) is str else value


@functools.cache
def page_templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("referee.web"), jinja2.PackageLoader("referee", "")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "figure": lambda value, digits=0: formats.figure(value, digits).replace("-", "−"),
        "tick": lambda value: f"{value + 0.0:,g}".replace("-", "−"),
        "milliseconds": formats.milliseconds,
        "duration": _duration,
        "counted": count,
        "in_words": _in_words,
        "grouped": "{:,}".format,
        "rule_value": _rule_value,
    }
    templates.globals |= {"FORFEIT_WORDS": FORFEIT_WORDS, "FORFEIT_KINDS": FORFEIT_KINDS}
    return templates


def _embedded(data: object) -> Markup:
    """JSON that cannot close its <script> element."""
    return Markup(json.dumps(data, separators=(",", ":"), check_circular=False).replace("<", "\\u003c"))


def _short(entrants: Iterable[Entrant]) -> Mapping[str, str]:
    return short_names(frozenset(entrant.name for entrant in entrants))


def _identity(store: Store) -> tuple[str, str, str]:
    return store.created, store.kind, store.settings.seed


class Site:
    """The pages of one run. It keeps no store open, so any thread may ask for any page."""

    def __init__(self, folder: Path, on_disk: OnDisk | None = None, section: str = "") -> None:
        """With a `section`, this is the published final on a league's site."""
        self.folder = folder
        self.section = section
        self.has_final = bool(section)  # on a league's own pages, LiveStandings keeps it up to date
        self.on_disk = on_disk
        with PublicStore(folder) as store:
            self.settings, self.kind, self._identity = store.settings, kind_of(store), _identity(store)
            entrants, self._why_no_cards = store.entrants(), self.kind.why_cards_are_hidden(store)
        self.game = self.settings.load_game()
        self.hide_paths = PathHider(folder, self.settings.python, entrants)

    def open(self) -> Store:
        """Never another run's store, whose cards and logs may not be for the same readers."""
        store = PublicStore(self.folder)
        if _identity(store) != self._identity:
            store.close()
            raise RunReplaced("A new run has taken this one's place. Reload the page.")
        return store

    def _links(self, place: str) -> Links:
        if self.on_disk:
            return Links(place, True, self.on_disk.replays)
        return Links(within(self.section, place), section=self.section)

    def _render(self, template: str, place: str, **values: Any) -> str:
        return (
            page_templates()
            .get_template(template)
            .render(
                title=f"{self.game.title} {'league' if self.section else self.kind.title}",
                created=self._identity[0],
                game=self.game,
                players=self.settings.players,
                links=self._links(place),
                live=not self.on_disk,
                takes_entries=(self.kind.takes_entries or bool(self.section)) and not self.on_disk,
                is_practice=self.kind.takes_entries,
                has_table=self.kind.template == Kind.template,
                is_ranked=self.kind.is_ranked,
                has_final=self.has_final,
                policy=self.on_disk and content_policy(on_disk=True),
                **values,
            )
        )

    def first_page(self, snapshot: Snapshot) -> str:
        standings = snapshot.standings
        with self.open() as store:
            latest = _listed(store, snapshot.latest)
            short = _short([*store.entrants(), *snapshot.entrants.values()])  # a bot may have been renamed
        return self._render(
            self.kind.template,
            TABLE,
            short=short,
            legend=snapshot.result.legend,
            standings=standings,
            status=snapshot.status,
            played=snapshot.contents.matches,
            planned=snapshot.contents.planned,
            may_end_early=self.kind.may_end_early,
            axis=charts.rating_axis(standings.rows),
            heat=list(charts.heat_rows(standings, SMALL_HEAT_MAP)),
            gaps=[formats.describe_gap(gap) for gap in standings.unseparated[:MOST_GAPS]],
            more_gaps=max(0, len(standings.unseparated) - MOST_GAPS),
            latest=latest,
            reviewed=[snapshot.entrants[bot] for bot in snapshot.reviews],
            **snapshot.page,
        )

    def head_to_head(self, snapshot: Snapshot) -> str:
        if not self.kind.is_ranked:
            raise NoSuchPage("The bots of this run do not play each other, so it has no head-to-head.")
        return self._render(
            "head_to_head.html",
            "head-to-head",
            short=_short(snapshot.entrants.values()),
            standings=snapshot.standings,
            status=snapshot.status,
            heat=list(charts.heat_rows(snapshot.standings, LARGEST_HEAT_MAP)),
        )

    def page_count(self, snapshot: Snapshot, bot: int | None = None) -> int:
        """The pages in the list of all matches, or of one bot's."""
        if bot is None:
            return self._pager("", 1, len(snapshot.numbers)).pages
        with self.open() as store:
            return self._pager("", 1, sum(store.places_of(bot).values())).pages

    def _pager(self, place: str, page: int, items: int) -> Pager:
        needed = max(1, math.ceil(items / PAGE_SIZE))
        pages = min(needed, self.on_disk.most_pages) if self.on_disk else needed
        if not 1 <= page <= pages:
            raise NoSuchPage(f"There is no page {page}. The last is {pages}.")
        return Pager(place, page, pages, pages < needed)

    def matches(self, snapshot: Snapshot, page: int = 1) -> str:
        total = len(snapshot.numbers)
        pager, end = self._pager("matches", page, total), total - (page - 1) * PAGE_SIZE
        with self.open() as store:
            listed = _listed(store, reversed(snapshot.numbers[max(0, end - PAGE_SIZE) : end]))
            short = _short(store.entrants())
        shown = {"short": short, "listed": listed, "pager": pager, "total": total, "status": snapshot.status}
        return self._render("matches.html", paged("matches", page), **shown)

    def bot(self, snapshot: Snapshot, bot: int, page: int = 1) -> str:
        standings = snapshot.standings
        with self.open() as store:
            entrants = store.entrants()  # it may be newer than the snapshot, and a replay links to it
            entrant = next((entrant for entrant in entrants if entrant.id == bot), None)
            if entrant is None:
                raise NoSuchPage(f"There is no bot {bot}.")
            pager = self._pager(f"bots/{bot}", page, sum(store.places_of(bot).values()))
            counted = snapshot.result.last_match
            places = store.places_of(bot, max(snapshot.numbers, default=0) if counted is None else counted)
            results = store.results_of(bot, (page - 1) * PAGE_SIZE, PAGE_SIZE)
            listed = _listed(store, [result.match for result in results])
            forfeits = store.forfeits_of(bot, MOST_FORFEITS)
        position = next((at for at, row in enumerate(standings.rows) if row.entrant.id == bot), None)
        opponents = [
            (row, cell)
            for other, row in enumerate(standings.rows)
            if position is not None and (cell := charts.cell(standings.meetings(position, other)))
        ]
        versions = [other for other in entrants if other.name == entrant.name and other.version]
        rated = {other: snapshot.versions[other.id] for other in versions if other.id in snapshot.versions}
        ends = (end for one in rated.values() for end in one.interval)
        return self._render(
            "bot.html",
            paged(pager.place, page),
            entrant=entrant,
            row=None if position is None else standings.rows[position],
            retired=bot in snapshot.contents.retired,
            field=len(standings.rows),
            versions=versions,
            history=[(other, one.rating, *one.interval) for other, one in rated.items() if len(versions) > 1],
            history_axis=charts.axis_around((one.rating for one in rated.values()), ends, 200),
            short=_short([*entrants, *snapshot.entrants.values()]),
            status=snapshot.status,
            bot_template=self.kind.bot_template,
            review=None if self._why_no_cards else snapshot.reviews.get(bot),
            places=[places.get(place, 0) for place in range(1, self.settings.players + 1)],
            opponents=opponents,
            forfeits=[(number, self._public(forfeit)) for number, forfeit in forfeits],
            listed=listed,
            pager=pager,
            **snapshot.page,
        )

    def _public(self, forfeit: Forfeit) -> Forfeit:
        detail = "forfeited" if self._why_no_cards else forfeit.detail  # which may list the cards held
        return forfeit._replace(detail=printable(self.hide_paths(detail)))

    def replay(self, number: int) -> str:
        if self._why_no_cards:
            raise NoSuchPage(self._why_no_cards)
        with self.open() as store:
            record, settings = store.match(number), store.settings_of(number)
            (listed,) = _listed(store, [number])
            short = _short(store.entrants())
        full_names = [seat.entrant.name for seat in sorted(listed.seats, key=lambda seat: seat.number)]
        names = [short[name] for name in full_names]
        forfeits = [self._public(forfeit) for forfeit in record.forfeits]
        reviews = filter(None, (saved_review(self.folder, bot) for bot in set(record.seats)))
        findings = [one for review in reviews for one in review.costliest if one.match == number]
        data = {
            "number": number,
            "names": names,
            "fullNames": list(map(printable, full_names)),
            "scores": record.scores,
            "places": record.places,
            "forfeits": [
                {"seat": seat, "at": at, "reason": f"{FORFEIT_WORDS[kind]}. It {detail}."}
                for seat, kind, at, detail, *_ in forfeits
            ],
            "findings": [{"seat": one.seat, "at": one.at, "words": _in_words(one)} for one in findings],
            **encode_match(settings, record, names),
        }
        return self._render(
            "replay.html",
            f"matches/{number}",
            match=listed,
            board=record.board,
            moves=len(record.moves),
            forfeits=forfeits,
            names=names,
            short=short,
            data=_embedded(data),
        )

    def write_a_bot(self, league: LeagueFacts | None = None) -> str:
        settings = league.settings if league else self.settings
        usual = Limits().as_options()
        return self._render(
            "write_a_bot.html",
            "write-a-bot",
            limits=settings.limits,
            sandbox=settings.sandbox,
            duplicate=settings.duplicate,
            changed_rules=[
                (rule.name, _rule_value(settings.rules.get(rule.name)))
                for rule in self.game.house_rules
                if _rule_value(settings.rules.get(rule.name)) != rule.default
            ],
            changed_limits=[
                pair for pair in settings.limits.as_options().items() if pair not in usual.items()
            ],
            league=league,
            kits=KITS,
            documents=documents.sources(self.game.name),
        )

    def document(self, name: str) -> str:
        if name not in documents.sources(self.game.name):
            raise NoSuchPage("There is no such document.")
        links = self._links(f"docs/{name}")
        document = documents.render_document(self.game.name, name, lambda other: links.page(f"docs/{other}"))
        return self._render("document.html", links.here, document=document)

    def team(self) -> str:
        return self._render("team.html", "team")

    def error(self, place: str, status: int, message: str) -> str:
        return self._render("error.html", place, status=status, message=message)


def _listed(store: Store, numbers: Iterable[int]) -> list[Listed]:
    results = {number: list(store.seat_results(number, number)) for number in numbers}
    entrants = {entrant.id: entrant for entrant in store.entrants()}
    listed = []
    for number, its_results in results.items():
        seats = [Seat(seat, entrants[result.bot], result) for seat, result in enumerate(its_results)]
        listed.append(Listed(number, sorted(seats, key=lambda seat: seat.result.place)))
    return listed
