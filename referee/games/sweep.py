"""Playing a game at random to test each rule of docs/games.md. Our own tests run it on every game."""

import json
from collections.abc import Callable, Iterator
from random import Random

from referee.games.faults import BrokenRule, check_sendable, check_turn, describe_fault, random_moves
from referee.games.interface import Game, IllegalMove, State
from referee.games.luck import Luck

ENOUGH_EVENTS = 600  # for each rule and table size, in whole matches
Turns = Iterator[tuple[int, str]]


def require(holds: object, fault: str) -> None:
    if not holds:
        raise BrokenRule(fault)


def sent(state: State, seat: int, start: int = 0) -> str:
    """All that a seat has been told, frozen."""
    legal = state.legal() if seat == state.to_move else None
    return json.dumps([state.to_move, state.view(seat), legal, state.seen_by(seat, start)], default=repr)


def the_wire(game: Game, state: State, turns: Turns) -> None:
    check_sendable(game.rules, "rules")
    told = [0] * state.players
    for seat, _ in turns:
        check_turn(state, seat, told[seat])
        told[seat] = len(state.events)
    for seat in range(state.players):
        check_turn(state, seat, told[seat])
    check_sendable([state.events, state.statistics()], "[events, statistics]")


def same_luck(game: Game, state: State, turns: Turns) -> None:
    twin = type(game)(json.loads(json.dumps(game.rules))).deal(state.players, "again")
    state = game.deal(state.players, "again")
    for seat, move in random_moves(state, Luck("again")):
        start = max(0, len(state.events) - 10)
        require(sent(state, seat, start) == sent(twin, seat, start), "two matches with one seed differed")
        twin.apply(move)
    require(state.result() == twin.result(), "two matches with one seed had different results")


def stand_ins(game: Game, state: State, turns: Turns) -> None:
    for seats in range(1, state.players + 1):
        list(random_moves(game.deal(state.players, "stand-ins", seats), Luck("stand-ins"), seats))


def results(game: Game, state: State, turns: Turns) -> None:
    moves = len(list(turns))
    (scores, places), seats = state.result(), range(state.players)
    for figures in (scores, places):
        require([*map(type, figures)] == [int] * state.players, f"{figures} is not an integer for each seat")
    require(min(places) == 1, f"nobody is first in the places {places}")
    merits = [game.sign * score for score in scores]
    agree = not any(merits[a] > merits[b] and places[a] > places[b] for a in seats for b in seats)
    require(agree, f"the scores {scores} gave the places {places}, but lowest_wins is {game.lowest_wins}")
    if limits := game.part_lead_range(state.players):
        parts = state.parts()
        totals = [sum(part.points[seat] for part in parts) for seat in seats]
        require(totals == list(scores), f"the parts add up to {totals}, but the scores are {scores}")
        for first_move, points in parts:
            leads = [game.sign * (own - (sum(points) - own) / (len(points) - 1)) for own in points]
            fits = limits[0] - 1e-9 <= min(leads) and max(leads) <= limits[1] + 1e-9
            require(fits, f"the points {points} of one deal lie outside the game's stated range")
            require(first_move < moves, f"a part begins at move {first_move} of {moves}")


def lasting_events(game: Game, state: State, turns: Turns) -> None:
    frozen: list[str] = []
    for _ in turns:
        frozen += map(repr, state.events[len(frozen) :])
    for was, event in zip(frozen, state.events, strict=False):
        require(was == repr(event), f"the event {was} later became {event}")


def illegal_moves(game: Game, state: State, turns: Turns) -> None:
    earlier = "?"
    for seat, move in turns:
        start = len(state.events)
        before = sent(state, seat, start)
        for wrong in {"", "no such move", earlier} - {*state.legal()}:
            try:
                state.apply(wrong)
            except IllegalMove:
                require(sent(state, seat, start) == before, f"the illegal move {wrong!r} changed the match")
                require(state.explain_to_person(wrong), f"explain said nothing of {wrong!r}")
            else:
                raise BrokenRule(f"apply took the illegal move {wrong!r}")
        earlier = move


def copies(game: Game, state: State, turns: Turns) -> None:
    for step, (seat, move) in enumerate(turns):
        if step % 47 == 1:
            before, twin = sent(state, seat), state.copy()
            require(twin is not state and sent(twin, seat) == before, "copy did not give an equal, new state")
            quick, plain = state.play_out(move, Random(1)), State.play_out(twin, move, Random(1))
            require(quick == plain, f"play_out gave {quick}, but the same moves score {plain}")
            list(random_moves(twin, Luck("copy")))
            require(sent(state, seat) == before, "playing on a copy changed its original")


def drawing(game: Game, state: State, turns: Turns) -> None:
    names = [f"bot{seat}" for seat in range(state.players)]
    state.events.append({"type": "forfeit", "seat": 0})
    for seat, move in turns:
        require(state.read_move(move) == move, f"read_move does not read the move {move!r} as itself")
        require(state.list_moves(), "list_moves gave nothing")
        for scene in filter(None, (state.scene(), state.scene(seat), state.closing_scene())):
            require(len(scene.seats) == state.players, "a scene does not have one entry for each seat")
    state.scene()
    list(game.attempts(state.events))
    for events in (state.events, *map(state.seen_by, range(state.players))):
        lines = game.narrate(events, names) + game.how_to_play()
        lines += [line for event in events for line in game.describe(event, names)]
        require(all(isinstance(line, str) for line in lines), "a line of the story is not a string")
        game.score_sheet(events, state.players)


def knowledge(game: Game, state: State, turns: Turns) -> None:
    seats, random = range(state.players), Random(1)
    trackers = [game.tracker(state.players, seat) for seat in seats]
    encoders = [game.encoder(state.players, seat) for seat in seats]
    told = [0] * state.players
    for seat, _ in turns:
        start, told[seat] = told[seat], len(state.events)
        if tracker := trackers[seat]:
            tracker.observe(state.seen_by(seat, start))
            sample = tracker.sample(random)
            for key, value in state.view(seat).items():
                require(sample.view(seat).get(key) == value, f"view[{key!r}] does not follow from the events")
            require(
                sent(sample, seat, start) == sent(state, seat, start), "a sample's moves or events differ"
            )
            require(sample.quick_move(random) in state.legal(), "a quick move was illegal")
        if encoder := encoders[seat]:
            encoder.observe(state.seen_by(seat, start))
            numbers = encoder.encode(state.view(seat))
            require(min(numbers) >= 0 and max(numbers) <= 1, "the encoder gave a number outside 0 to 1")
            require(
                {*state.legal()} <= {*encoder.moves}, f"the encoder lacks one of the moves {state.legal()}"
            )


# Each gets a new match, and its turns to go through. One that leaves them deals its own, and runs once.
CHECKS: dict[str, Callable[[Game, State, Turns], None]] = {
    "Moves, views and events can be sent to a bot": the_wire,
    "All chance comes from luck": same_luck,
    "A match ends, with stand-ins too": stand_ins,
    "Scores, places and parts agree": results,
    "An event never changes": lasting_events,
    "An illegal move is refused, and changes nothing": illegal_moves,
    "Copies and play-outs leave their original alone": copies,
    "The story, the sheet and the table can be drawn": drawing,
    "The tracker and the encoder, if any, fit what a seat has seen": knowledge,
}


def first_fault(check: Callable[[Game, State, Turns], None], game: Game, players: int) -> str | None:
    """How the game breaks one of `CHECKS` at a table of this size, or None if it was not seen to."""
    events = 0
    try:
        for board in range(1, 51):
            state = game.deal(players, "check", board)
            check(game, state, random_moves(state, Luck("check moves", board)))
            events += len(state.events)
            if events > ENOUGH_EVENTS or state.to_move is not None:
                break
    except Exception as error:
        return describe_fault(error)
    return None
