import json

import pytest

from referee.cli.main import dispatch
from referee.errors import BadInput
from referee.games import load_game
from referee.records.replay import Replay, transcript
from referee.selfplay import sample_bot
from referee.store.reader import Store
from tests.selfplay.storing import stored


@pytest.fixture(params=[("oh-well", {"hand_sizes": [5, 2, 4]}), ("smartmatch", {})], ids=lambda game: game[0])
def export(request, tmp_path, capsys):
    name, rules = request.param
    stored(tmp_path, load_game(name, **rules), [sample_bot("random")] * 3, 1)

    def export(*flags):
        dispatch(["export", str(tmp_path), *flags])
        return list(map(json.loads, capsys.readouterr().out.splitlines()))

    return export


def test_a_bots_decisions_have_the_events_it_was_sent_and_the_points_of_the_deal(export, tmp_path):
    with Store(tmp_path) as store:
        settings, record = store.settings, store.match(1)
    turns = [message for message, at in transcript(settings, record, 1) if at is not None]
    points = [part.points[1] for part in Replay(settings, record).finish().parts()] or [record.scores[1]]
    lines = export("--decisions", "--bot", "bot1")
    assert [(line["events"], line["view"]) for line in lines] == [(t["events"], t["view"]) for t in turns]
    assert [line["points"] for line in lines] == [points[line["view"].get("deal", 1) - 1] for line in lines]


def test_without_forced_moves_no_event_is_lost(export):
    every, chosen = (export("--decisions", "--bot", "bot0", *flags) for flags in ([], ["--no-forced"]))
    assert [line["at"] for line in chosen] == [line["at"] for line in every if len(line["legal"]) > 1]
    assert len(chosen) < len(every)
    told = [event for line in every if line["at"] <= chosen[-1]["at"] for event in line["events"]]
    assert [event for line in chosen for event in line["events"]] == told


def test_bots_can_be_chosen_and_mistakes_are_explained(export):
    assert {line["bot"] for line in export("--decisions", "--bot", "bot0", "--bot", "bot2")} == {
        "bot0",
        "bot2",
    }
    assert export("--bot", "bot2") == export()
    with pytest.raises(BadInput, match="no bot named 'x'"):
        export("--bot", "x")
    with pytest.raises(BadInput, match="needs --decisions"):
        export("--no-forced")
