"""Records and stores of matches that were played in-process."""

from referee.bot import Bot
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.settings import Settings
from referee.runs.plain import RunPlan
from referee.selfplay import play
from referee.store.writer import StoreWriter, new_store


class Recorded(Bot):
    def __init__(self, bot, replies):
        self.bot, self.replies = bot, replies

    def start(self, match):
        self.seat = match.seat
        if isinstance(self.bot, Bot):
            self.bot.start(match)

    def move(self, turn):
        reply = getattr(self.bot, "move", self.bot)(turn)
        self.replies.append((self.seat, *(reply if isinstance(reply, tuple) else (reply, None))))
        return reply


def played(game, bots, board):
    """The settings and the record. Bot N has seat N."""
    replies, players = [], len(bots)
    state = play(game, [Recorded(bot, replies) for bot in bots], "stored", board)
    movers, moves, notes = map(list, zip(*replies, strict=True))
    record = MatchRecord(
        board,
        board,
        tuple(range(players)),
        *state.result(),
        statistics=state.statistics(),
        logs=[""] * players,
        first_ids=[1] * players,
        moves=moves,
        movers=movers,
        micros=[1] * len(moves),
        notes={at: note for at, note in enumerate(notes) if note},
        forfeits=[],
    )
    return Settings(game.name, game.rules, players, "stored"), record


def stored(folder, game, bots, matches):
    """A run of the bots bot0, bot1 and so on."""
    games = [played(game, bots, board) for board in range(1, matches + 1)]
    entrants = [Entrant(seat, f"bot{seat}", "sample", "", "", "") for seat in range(len(bots))]
    with new_store(folder, games[0][0], entrants, RunPlan(matches=matches)):
        pass
    with StoreWriter(folder) as store:
        for _, record in games:
            store.add(record)
        store.commit()
    return folder
