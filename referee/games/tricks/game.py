"""A trick-taking game's rules as a whole: its ranges, its story in words, and its score sheet."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import ClassVar

from referee.games.drawing import ScoreSheet, SheetRow
from referee.games.interface import Encoder, Event, Game, Tracker
from referee.games.luck import Luck
from referee.games.tricks.cards import DECK, SUIT_NAMES, SUITS
from referee.games.tricks.encoder import TrickEncoder
from referee.games.tricks.state import TrickState
from referee.games.tricks.tracker import TrickTracker
from referee.games.wording import flow, heads
from referee.text import count


class TrickGame(Game):
    """`state` is the class of its matches. A house rule `target` or `deals` says when they end."""

    state: ClassVar[type[TrickState]]
    sheet_legend: ClassVar[str] = "the deal's points, then the total"

    def deal_range(self, players: int) -> tuple[int, int] | None:
        """The least and the most that a seat can score in one deal. The other two ranges follow from it."""
        return None

    @property
    def target(self) -> int | None:
        return self.rules.get("target")

    def start(self, players: int, luck: Luck) -> TrickState:
        return self.state(self, players, luck)

    def match_phrase(self) -> str:
        if self.target:
            limit = f", over at most {count(self.rules['deals'], 'deal')}" if self.rules.get("deals") else ""
            return f"played to {count(self.target, 'point')}{limit}"
        return f"played over {count(self.rules['deals'], 'deal')}" if "deals" in self.rules else ""

    def score_range(self, players: int) -> tuple[int, int] | None:
        if not (points := self.deal_range(players)):
            return None
        low, high = points
        if not self.target:
            return low * self.rules.get("deals", 1), high * self.rules.get("deals", 1)
        # The highest deal from one point short. Only deals that break a tie for first place go beyond it.
        return (low - self.target if low < 0 else 0), self.target - 1 + high

    def part_lead_range(self, players: int) -> tuple[float, float] | None:
        points = self.deal_range(players)
        return points and (points[0] - points[1], points[1] - points[0])

    def tracker(self, players: int, seat: int) -> Tracker | None:
        self.check_players(players)
        if self.state.tell_answer is not TrickState.tell_answer:
            return None  # its answers are secret, so it needs a tracker of its own
        return TrickTracker(self.start(players, Luck("")), seat)

    def encoder(self, players: int, seat: int) -> Encoder | None:
        scores = self.score_range(players)
        if not scores or self.state.answer is not TrickState.answer:
            return None  # only the game can list its answers
        blocks = {"trump": len(SUITS), "leader": players, "tricks": players * (len(DECK) // players + 1)}
        return TrickEncoder(players, seat, scores, blocks if self.state.view is TrickState.view else {})

    def describe(self, event: Event, names: Sequence[str]) -> list[str]:
        match event:
            case {"type": "play", "seat": seat, "card": card}:
                return [f"{names[seat]} plays {card}"]
            case {"type": "trick", "seat": seat}:
                return [f"{names[seat]} takes the trick"]
            case {"type": "bid", "seat": seat, "bid": bid}:
                return [f"{names[seat]} bids {bid}"]
            case {"type": "deal"}:
                return _deal(event, names)
            case {"type": "score"}:
                seats = enumerate(heads(names))
                return [line for seat, head in seats for line in flow(head, [self.score_line(event, seat)])]
            case {"type": kind, "seat": seat} if kind in event:
                return [f"{names[seat]} chooses {event[kind]} ({kind})"]
        return super().describe(event, names)

    def score_line(self, score: Event, seat: int) -> str:
        """How a deal went for one seat."""
        tally = [f"{key} {score[key][seat]!s:>2}" for key in score if key not in ("type", "points", "scores")]
        return f"{', '.join(tally)}: {score['points'][seat]:>+3} = {score['scores'][seat]:>3}"

    def sheet_cell(self, score: Event, seat: int) -> str:
        return f"{score['points'][seat]:+} {score['scores'][seat]:>3}"

    def narrate(self, events: Sequence[Event], names: Sequence[str]) -> list[str]:
        """Each trick on one line. Any other event, such as a forfeit, breaks the line."""
        lines: list[str] = []
        trick: int | None = None  # unknown if the events begin in mid-deal
        parts: list[str] = []

        def end_line() -> None:
            if parts:
                lines.extend(flow(f"Trick {trick or '':<4}", parts, "  "))
                parts.clear()

        for kind, run in groupby(events, key=lambda event: event["type"]):
            if kind == "play":
                parts += [f"{names[play['seat']]} {play['card']}" for play in run]
            elif kind == "trick":
                parts += [f"-> {names[taken['seat']]}" for taken in run]
                end_line()
                trick = trick and trick + 1
            else:
                end_line()
                lines += self.narrate_run(list(run), names)
                if kind == "deal":
                    trick = 1
        end_line()
        return lines

    def narrate_run(self, run: list[Event], names: Sequence[str]) -> list[str]:
        """Events of one type that follow each other, outside the tricks."""
        if run[0]["type"] == "bid":
            return flow("Bids      ", [f"{names[bid['seat']]} {bid['bid']}" for bid in run], "  ")
        return super().narrate(run, names)

    def finished_deals(self, events: Sequence[Event]) -> Iterator[tuple[Event, Event, int]]:
        """For `attempts`: a `deal` event and its `score` event, with each seat that had not forfeited."""
        stand_ins = set()
        for event in events:
            if event["type"] == "forfeit":
                stand_ins.add(event["seat"])
            elif event["type"] == "deal":
                deal = event
            elif event["type"] == "score":
                yield from (
                    (deal, event, seat) for seat in range(len(deal["hands"])) if seat not in stand_ins
                )

    def score_sheet(self, events: Sequence[Event], players: int) -> ScoreSheet:
        rows = []
        for number, score in enumerate((event for event in events if event["type"] == "score"), 1):
            cells = [self.sheet_cell(score, seat) for seat in range(players)]
            rows.append(SheetRow(str(number), cells, list(score["scores"])))
        return ScoreSheet("deal", self.sheet_legend, rows, target=self.target)

    def running_sheet(self, players: int) -> Callable[[Sequence[Event]], ScoreSheet]:
        sheet, read = self.score_sheet([], players), 0
        scores: list[Event] = []

        def after(events: Sequence[Event]) -> ScoreSheet:
            nonlocal sheet, read
            for event in events[read:]:
                if event["type"] == "score":
                    scores.append(event)
                    sheet = self.score_sheet(scores, players)
            read = len(events)
            return sheet

        return after


def _deal(event: Event, names: Sequence[str]) -> list[str]:
    holders, hands = (names, event["hands"]) if "hands" in event else (["Hand"], [event["hand"]])
    lines = [f"# Deal {event['deal']}: {count(len(hands[0]), 'card')} each"]
    if "dealer" in event:
        lines.append(f"{names[event['dealer']]} deals")
        lines[1] += f" and turns up {event['trump_card']}" if "trump_card" in event else ""
    if trump := event.get("trump_card") or event.get("trump"):
        lines[0] += f", {SUIT_NAMES[trump[-1]]} are trumps"
    for head, hand in zip(heads(holders), hands, strict=True):
        suits = [" ".join(cards) for _, cards in groupby(hand, key=lambda card: card[1])]
        lines += flow(head, suits, "   ")
    return lines
