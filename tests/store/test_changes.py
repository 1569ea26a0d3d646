"""Limits, names and aliases that change after matches are stored."""

import contextlib
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest

from referee.games import load_game
from referee.league.practice import LeaguePlan
from referee.records.entrant import Entrant
from referee.records.settings import Limits, Settings
from referee.runs.verify import NotVerified, verify
from referee.store.publish import publish
from referee.store.reader import PublicStore, Store
from referee.store.writer import StoreWriter
from tests.web.sites import add_matches

RUN = Path("run")


@pytest.fixture
def store():
    RUN.mkdir()
    settings = Settings("oh-well", load_game("oh-well", hand_sizes=2).rules, 3, "seed")
    bots = [Entrant(bot, f"team-{bot}", "folder", "x", "x", "0" * 64, 1) for bot in (1, 2, 3)]
    with StoreWriter.create(RUN, settings, bots, LeaguePlan()) as writer:
        add_matches(writer, 2)
        yield writer


def alter(statement):
    with contextlib.closing(sqlite3.connect(RUN / "run.sqlite")) as db, db:
        db.execute(statement)


def verified(folder=RUN):
    with Store(folder) as reader:
        return verify(reader, None).matches


def test_each_match_keeps_its_own_limits_even_for_a_reader_that_opened_earlier(store):
    with Store(RUN) as early:
        for move_ms in (200, 300):
            store.change_settings(replace(store.settings, limits=Limits(move_ms=move_ms)))
            add_matches(store, 1)
        assert verify(early, None).matches == 4
        assert [early.settings_of(number).limits.move_ms for number in (1, 2, 3, 4)] == [1000, 1000, 200, 300]
    alter("UPDATE meta SET value = json_set(value, '$[0][0]', 1) WHERE key = 'earlier_settings'")
    with pytest.raises(NotVerified, match="Match 2 was altered"):
        verified()


def test_a_new_name_verifies_and_hides_no_altered_match(store):
    with Store(RUN) as early:
        assert verify(early, None, lambda: store.rename({1: "new"})).matches == 2
    alter("UPDATE matches SET digest = x'00' WHERE number = 2")
    store.rename({1: "newer"})
    with pytest.raises(NotVerified, match="Match 2 was altered"):
        verified()


def test_a_public_copy_has_aliases_alone_and_verifies(store):
    store.set_aliases({1: "Red Fox", 2: "Blue Owl", 3: "Grey Elk"})
    publish(store, Path("public"), store.plan_as(LeaguePlan))
    assert b"team-" not in Path("public/run.sqlite").read_bytes()
    assert verified() == verified(Path("public")) == 2
    with PublicStore(RUN) as public:
        assert (public.names()[1], store.names()[1]) == ("Red Fox", "team-1")
