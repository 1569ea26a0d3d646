"""Finding a game by name: a built-in one, or one that another package adds."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from referee.errors import suggest
from referee.games.hearts import Hearts
from referee.games.interface import Game, RuleError
from referee.games.oh_well import OhWell
from referee.games.smartmatch import SmartMatch
from referee.games.tricks import TrickGame
from referee.text import printable

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

BUILT_IN: dict[str, type[Game]] = {game.name: game for game in (OhWell, SmartMatch, Hearts)}
DEFAULT_GAME = OhWell.name
ENTRY_POINT_GROUP = "referee.games"


def find_game(name: str) -> type[Game]:
    """The game of this name, or a RuleError that offers the nearest."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    outside = plug_ins()
    if name not in outside:
        raise RuleError(f"There is no game {name!r}. {suggest(name, [*BUILT_IN, *outside])}")
    return _load(outside[name])


def all_games(on_broken: Callable[[RuleError], object] | None = None) -> dict[str, type[Game]]:
    """Every game by name, built-in ones first. A plug-in that fails to load goes to `on_broken`."""
    games = dict(BUILT_IN)
    for name, entry_point in sorted(plug_ins().items()):
        try:
            games[name] = _load(entry_point)
        except RuleError as error:
            if on_broken is not None:
                on_broken(error)
    return games


def load_game(name: str = DEFAULT_GAME, /, **rules: object) -> Game:
    """A game with these house rules, as Python values or as `--rule` takes them."""
    game = find_game(name)
    return game(game.read_rules({rule: _as_typed(value) for rule, value in rules.items()}, _read_file))


def plug_in(name: str) -> "EntryPoint | None":
    """Where a game of another package comes from. None for a built-in one."""
    return None if name in BUILT_IN else plug_ins().get(name)


def _as_typed(value: object) -> str:
    if isinstance(value, list | tuple | range):
        return ",".join(map(str, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def plug_ins() -> dict[str, "EntryPoint"]:
    # Importing this and scanning the installed packages is slow, so a built-in game does neither.
    from importlib.metadata import entry_points

    return {
        point.name: point for point in entry_points(group=ENTRY_POINT_GROUP) if point.name not in BUILT_IN
    }


def _load(entry_point: "EntryPoint") -> type[Game]:
    def broken(fault: str) -> RuleError:
        package = entry_point.dist.name if entry_point.dist else entry_point.module
        return RuleError(
            f"The game {entry_point.name} cannot be loaded: {entry_point.value} {printable(fault, 300)}. "
            f"Fix or uninstall the package {package}."
        )

    try:
        game = entry_point.load()
    except (Exception, SystemExit) as error:
        raise broken(f"raised {type(error).__name__}: {error}") from error
    if not (isinstance(game, type) and issubclass(game, Game)):
        raise broken("is not a subclass of referee.games.Game")
    needed = ["name", "title", "min_players", "max_players", *["state"] * issubclass(game, TrickGame)]
    missing = [name for name in needed if not hasattr(game, name)]
    if missing or game.__abstractmethods__:
        raise broken(f"lacks {', '.join([*missing, *sorted(game.__abstractmethods__)])}")
    if game.name != entry_point.name:
        raise broken(f"has the name {game.name!r}, which differs from its entry point's")
    return game
