"""What a bot's author reads and downloads: the protocol, the games' rules and the starter kits."""

import functools
import inspect
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from referee.bots.archives import make_zip
from referee.bundled import bundled
from referee.games.registry import BUILT_IN, find_game, plug_in
from referee.records.settings import Settings
from referee.tools.kits import kit_files

# Each one's path in the project. pyproject.toml puts the same files in the wheel.
MANUALS = {"protocol": "protocol.md", "bots": "docs/bots.md"} | {game: f"docs/{game}.md" for game in BUILT_IN}
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


class Document(NamedTuple):
    title: str
    html: Markup
    sections: list[tuple[str, str]]  # anchor and heading


@functools.cache
def sources(game: str) -> dict[str, str]:
    """Each document's Markdown, by name, on a site of this game. A plug-in's page is its package's README."""
    paths = {name: bundled(path) for name, path in MANUALS.items()}
    texts = {name: path.read_text(encoding="utf-8") for name, path in paths.items() if path.is_file()}
    if point := plug_in(game):
        kind = find_game(game)
        readme = point.dist.metadata.json.get("description") if point.dist else None
        texts[game] = str(
            readme or f"# {kind.title}\n\n{kind.summary}\n\n{inspect.cleandoc(kind.__doc__ or '')}"
        )
    return texts


def render_document(game: str, name: str, address_of: Callable[[str], str]) -> Document:
    """A link to one of MANUALS goes to `address_of` its name. One to any other file becomes text."""
    tokens = _MARKDOWN.parse(sources(game)[name])
    title, sections = name, []
    anchors: Counter[str] = Counter()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = "".join(child.content for child in tokens[index + 1].children or [])
            anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")  # as GitHub makes them
            anchors[anchor] += 1
            anchor += f"-{anchors[anchor] - 1}" if anchors[anchor] > 1 else ""
            token.attrs["id"] = anchor
            if token.tag == "h1":
                title = heading
            elif token.tag == "h2":
                sections.append((anchor, heading))
        elif alignment := token.attrs.pop("style", None):  # which the pages' policy forbids
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        if token.children:
            token.children = list(_relinked(token.children, MANUALS.get(name, ""), address_of))
    return Document(title, Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})), sections)


def _relinked(inline: list[Token], source: str, address_of: Callable[[str], str]) -> Iterable[Token]:
    names = {path: name for name, path in MANUALS.items()}
    keep_link = True
    for token in inline:
        if token.type == "link_open":
            target = urlsplit(str(token.attrs["href"]))
            path = posixpath.normpath(posixpath.join(posixpath.dirname(source), target.path))
            keep_link = bool(target.scheme or not target.path or path in names)
            if not target.scheme and path in names:
                token.attrs["href"] = address_of(names[path]) + (target.fragment and f"#{target.fragment}")
        if token.type != "image" and (keep_link or not token.type.startswith("link_")):
            yield token


def kit_zip(language: str, settings: Settings) -> bytes:
    """Its README names this site's game. It unpacks to `mybot`, which the page's commands name."""
    files, game = kit_files(language), settings.load_game()
    commands = (
        f"referee check . --game {game.name}\n"
        f"referee run --game {game.name} --bots .{' sample:random' * (settings.players - 1)}\n"
    )
    heading, _, text = files["README.md"].decode().partition("\n")
    text = re.sub(r"(?m)(?:^referee (?:check|run) .*\n)+", lambda _: commands, text)
    intro = f"The game is {game.title} (`{game.name}`), and this bot already makes legal moves at it."
    files["README.md"] = f"{heading}\n\n{intro}\n{text}".encode()
    return make_zip({f"mybot/{name}": content for name, content in files.items()})
