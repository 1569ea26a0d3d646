"""The parts that a result is made of, and how each looks in a terminal and in Markdown."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from referee.output.grids import Column, markdown_code, markdown_grid, markdown_text, text_grid, wrap
from referee.text import printable


class Grid(NamedTuple):
    number: Column
    names: Column
    figures: Sequence[Column]
    heading: str = ""


class Listing(NamedTuple):
    heading: str
    items: Sequence[Sequence[str]]  # each is a sentence, and then any commands that go with it


class Verdict(NamedTuple):
    """Sentences that stay on one line each, for a script to find."""

    lines: Sequence[str]


class Code(NamedTuple):
    lines: Sequence[str]


Block = str | Grid | Listing | Verdict | Code  # a string is a paragraph


def numbers(count: int) -> Column:
    return Column("#", [str(number) for number in range(1, count + 1)])


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_text, blocks))


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_markdown, blocks))


def _text(block: Block) -> str:
    match block:
        case Grid(number, names, figures, heading):
            return (heading and f"{wrap(heading)}\n") + text_grid(number, names, figures)
        case Listing(heading, items):
            lines = ("\n      ".join([wrap(text, "  "), *commands]) for text, *commands in items)
            return "\n".join([wrap(heading), *lines])
        case Verdict(sentences) | Code(sentences):
            return "\n".join(map(printable, sentences))
    return wrap(block)


def _markdown(block: Block) -> str:
    match block:
        case Grid(number, names, figures, heading):
            return (heading and f"{markdown_text(heading)}\n\n") + markdown_grid(number, names, figures)
        case Listing(heading, items):
            lines = (
                "\n  - ".join([f"- {markdown_text(text)}", *map(markdown_code, commands)])
                for text, *commands in items
            )
            return "\n".join([markdown_text(heading), "", *lines])
        case Verdict(sentences):
            return as_markdown(sentences)
        case Code(code):
            return "\n".join(f"    {printable(line)}" for line in code)
    return markdown_text(block)
