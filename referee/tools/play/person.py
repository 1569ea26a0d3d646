"""A person's seat, and how it is at a terminal: told what has happened, drawn, and asked for a move."""

import sys
from collections.abc import Sequence

import trio

from referee.games import Event, Game, Result, State, View
from referee.records.entrant import Entrant
from referee.records.messages import Message
from referee.records.story import MAX_NAME_WIDTH, narration, sheet_lines
from referee.tables.match import Occupant
from referee.text import printable
from referee.tools.play.scene import Painter, is_a_terminal

HELP = """Type a move and press Enter. Write a card as you would say it, or shorter.
  Enter alone  plays your move, when there is only one
  table        draws the table again
  score        shows the score sheet
  rules        shows the rules
  quit         leaves the match, as do Ctrl-D and Ctrl-C"""
MAX_LINE = 1000
PERSON = "human"


class Left(Exception):
    """The person left before the end of the match."""


class Person(Occupant):
    """An `Occupant` with no clock. Set `state` before play; only this seat's side of it is shown."""

    next_id = 1
    micros = 0
    note: str | None = None
    is_running = True
    state: State

    def __init__(self, game: Game, opponents: Sequence[Entrant], seat: int) -> None:
        self._game = game
        self._seat = seat
        self.names = [printable(entrant.name, MAX_NAME_WIDTH) for entrant in opponents]
        self.names.insert(seat, f"{PERSON} (you)" if PERSON in self.names else PERSON)

    def ask(self, events: list[Event], view: View, legal: list[str]) -> str | None:
        return None

    def tell(self, message: Message) -> None:
        """The match is over."""

    def see_move(self) -> None:
        """Called after every seat's move."""

    async def keep_informed(self) -> None:
        """Runs beside the match."""

    def take_log(self) -> str:
        return ""

    def stop(self) -> tuple[int | None, str]:
        return None, ""

    def refusal(self, move: str) -> str:
        return printable(f"You {self.state.explain_to_person(printable(move, 60))}.")


class TerminalPerson(Person):
    def __init__(self, game: Game, opponents: Sequence[Entrant], seat: int) -> None:
        super().__init__(game, opponents, seat)
        self._painter = Painter()
        self._told: list[str] = []
        self._status = ""

    async def begin(self, start: Message) -> None:
        print(self._painter.fitted(printable(f"{self._game.title}. {self._game.summary}")))
        self._print_rules()
        print(f"You are {self.names[self._seat]}, in seat {self._seat}, with no clock. For help, type ?")

    def ask(self, events: list[Event], view: View, legal: list[str]) -> str | None:
        self._catch_up()
        self._draw()
        return None

    async def wait_for_move(self) -> str:
        # In a thread, so that the table still hears when the referee has gone.
        return await trio.to_thread.run_sync(self._read_move, self.state.legal(), abandon_on_cancel=True)

    def _read_move(self, legal: list[str]) -> str:
        while True:
            typed = self._read_line()
            match typed.lower():
                case "" if len(legal) == 1:
                    return legal[0]
                case "" | "table":
                    self._draw()
                case "?" | "help":
                    print(HELP)
                case "score":
                    self._print_sheet(None)
                case "rules":
                    self._print_rules()
                case "quit" | "exit":
                    raise Left
                case _ if (move := self.state.read_move(typed)) in legal:
                    return move
                case _:
                    print(self._painter.fitted(f"{self.refusal(move)} Try again."))

    def tell(self, message: Message) -> None:
        self._catch_up()
        self._print_sheet(Result(message["scores"], message["places"]))

    async def keep_informed(self) -> None:
        """While slow bots think, say whose turn it is, so that the screen does not look frozen."""
        events_before = None
        while is_a_terminal():
            await trio.sleep(0.2)
            seat, events = self.state.to_move, len(self.state.events)
            if seat is not None and seat != self._seat and events == events_before:
                self._set_status(f"  {self.names[seat]} is thinking...")
            events_before = events

    def _set_status(self, text: str) -> None:
        if text != self._status:
            print(f"\r\x1b[K{text}", end="", flush=True)
            self._status = text

    def _catch_up(self) -> None:
        """A line that has grown since it was told, such as an unfinished trick, is told again."""
        self._set_status("")
        lines = self._game.narrate(self.state.seen_by(self._seat), self.names)
        pairs = enumerate(zip(lines, self._told, strict=False))
        known = next((index for index, (line, told) in pairs if line != told), len(self._told))
        for line in narration(lines[known:]):
            print(self._painter.fitted(line))
        self._told = lines

    def _draw(self) -> None:
        painter, scene = self._painter, self.state.scene(self._seat)
        if scene is None:
            lines = [printable(f"  {key}: {value}") for key, value in self.state.view(self._seat).items()]
        else:
            lines = painter.table(scene, self.names, self._seat)
        lines += painter.moves(self.state.list_moves(), scene.seats[self._seat].hand if scene else [])
        if hint := self.state.move_hint():
            lines.append(f"  {printable(hint)}")
        print("", *lines, sep="\n")

    def _read_line(self) -> str:
        print("> ", end="", flush=True)
        line = b"" if sys.stdin is None else sys.stdin.buffer.readline(MAX_LINE)
        if not line:
            print()
            raise Left
        typed = line.decode(sys.stdin.encoding, errors="replace").strip()
        if not sys.stdin.isatty():
            print(printable(typed))  # as a terminal would have echoed it
        return typed

    def _print_sheet(self, result: Result | None) -> None:
        sheet = self._game.score_sheet(self.state.seen_by(self._seat), len(self.names))
        print("", *sheet_lines(sheet, self.names, result), sep="\n")

    def _print_rules(self) -> None:
        for sentence in self._game.how_to_play():
            print(self._painter.fitted(printable(f"  {sentence}")))
