"""Runs to show, and servers that show them."""

import contextlib
import dataclasses
import random
from html.parser import HTMLParser
from pathlib import Path

import httpx

from referee.games import load_game
from referee.league.final import FinalPlan
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.replay import Replay
from referee.records.settings import Settings
from referee.runs.plain import RunPlan
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.web import server
from referee.web.report import write_report
from tests.processes import Background

SEED = "a seed that is never served"
HOSTILE = "</script><img\tsrc=x\tonerror=alert(1)>\"'&amp;\u202e{{7*7}}"
LONG = "W" * 80
SECRET_LOG = "<b>private log</b>"
SECRET_NOTE = "<i>private note</i>"
TOO_WIDE = "document.documentElement.scrollWidth > innerWidth"


def random_match(settings, number, seats):
    rng, players = random.Random(number), settings.players
    state = settings.load_game().deal(players, settings.seed, number)
    moves, movers = [], []
    while state.to_move is not None:
        movers.append(state.to_move)
        moves.append(rng.choice(state.legal()))
        state.apply(moves[-1])
    by_seat = (*state.result(), state.statistics(), [SECRET_LOG] * players, [1] * players)
    return MatchRecord(
        number, number, seats, *by_seat, moves, movers, [50] * len(moves), {0: SECRET_NOTE}, []
    )


def stored_run(folder, game="oh-well", players=3, matches=1, version=None, names=None, **rules):
    """Of random moves, played in-process, which is quick. Bot 1 is HOSTILE and bot 2 is LONG."""
    folder = Path(folder).absolute()
    folder.mkdir()
    settings = Settings(game, load_game(game, **rules).rules, players, SEED)
    names = names or [HOSTILE, LONG, *(f"bot{bot}" for bot in range(3, players + 1))][:players]
    path = str(folder.parent / "bot.py")
    bots = [Entrant(bot, name, "file", path, path, "0" * 64, version) for bot, name in enumerate(names, 1)]
    plan = (FinalPlan if version else RunPlan)(matches=matches)
    with StoreWriter.create(folder, settings, bots, plan) as store:
        add_matches(store, matches)
    return folder


def add_matches(store, more, **changes):
    seats, first = tuple(store.names()), store.last_number() + 1
    for number in range(first, first + more):
        store.add(dataclasses.replace(random_match(store.settings, number, seats), **changes))
    store.commit()


@contextlib.contextmanager
def serving(folder, *flags):
    """A client for a real `referee serve`, which must stop cleanly afterwards."""
    with Background("serve", folder, "--port", 0, "--jobs", 1, *flags) as served:
        address = served.process.stdout.readline().strip()
        assert address, served.process.stderr.read()
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            yield client
        served.process.terminate()
        served.finish(status=130)


@contextlib.contextmanager
def serving_folder(folder):
    """The address of the real server, in this process and with no play, so entries stay waiting."""
    with server.listen("127.0.0.1", 0) as listener:
        address = server.address_of(listener)
        with server.serving(folder, listener, public=False):
            yield address


@contextlib.contextmanager
def serving_here(league, token=None):
    """A client for `serving_folder`."""
    headers = bearer(token) if token else {}
    with (
        serving_folder(league.folder) as address,
        httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False) as client,
    ):
        yield client


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def from_disk(folder, place="matches/1"):
    site = Path(f"{folder}-site").absolute()
    write_report(folder, site, 1, lambda: None)
    return (site / f"{place}.html").as_uri()


def first_match(folder):
    with Store(folder) as store:
        record, names = store.match(1), store.names()
        return Replay(store.settings, record), [names[bot] for bot in record.seats]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.addresses, self.anchors, self.attributes, self.text = [], set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.attributes |= {name for name, _ in attributes}
        self.addresses += [value for name, value in attributes if name in ("href", "src")]
        self.anchors |= {value for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += data
