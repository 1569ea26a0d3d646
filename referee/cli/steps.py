"""A step of a bot's check, as `check` and `submit` print it."""

import textwrap

from referee.text import printable, printable_lines

INDENT = " " * 10


def step_text(number: int, name: str, status: str, detail: str) -> str:
    if status != "fail":
        return printable(f"{number:>2}. {status}  {name}" + (f" ({detail})" if detail else ""))
    lines = [printable(f"{number:>2}. FAIL  {name}")]
    for line in printable_lines(detail).splitlines():
        is_quoted = line.startswith(" ")  # a compiler's or a bot's own lines are left as they are
        lines += [INDENT + part for part in ([line] if is_quoted else textwrap.wrap(line, 90))]
    return "\n".join(lines)
