"""Reading a deadline as people type it."""

import datetime
import re
import time

from referee.errors import BadInput
from referee.text import printable

_EXAMPLES = "Write it as 2031-05-04 17:00, May 4 2031 11:59 pm, or 17:00 UTC."


def read_deadline(text: str) -> datetime.datetime | None:
    """In UTC. A time alone is today's, a date alone is that day's end, and `none` or `never` is None."""
    if text.strip().lower() in ("none", "never"):
        return None
    try:
        return _read(text.strip())
    except (ValueError, OverflowError, OSError):
        raise _refusal(text, "is not a date or a time") from None


def _refusal(text: str, fault: str) -> BadInput:
    return BadInput(f'"{printable(text, 60)}" {fault}. {_EXAMPLES}')


def _read(text: str) -> datetime.datetime:
    from dateutil import parser, tz

    def zone(name: str | None, offset: int | None) -> datetime.tzinfo | int | None:
        if offset is None and name and name not in time.tzname:  # CST is three zones
            raise _refusal(text, f"names the zone {name}, which needs an offset, such as +02:00, instead")
        return offset

    # The parser would take UTC+2 as POSIX does, for two hours behind.
    typed = re.sub(r"(UTC|GMT) ?(?=[+-])", "", text, flags=re.IGNORECASE)
    typed = re.sub(r"\b(utc|gmt)$", "UTC", typed)

    def parse(default: datetime.datetime, *, dayfirst: bool = False) -> datetime.datetime:
        return parser.parse(typed, default=default, dayfirst=dayfirst, tzinfos=zone)

    # What was not typed differs between two readings with different defaults.
    one, other = parse(datetime.datetime(2000, 1, 1)), parse(datetime.datetime(2004, 3, 10, 1))
    typed_parts = [getattr(one, part) == getattr(other, part) for part in ("year", "month", "day", "hour")]
    has_date, has_time = all(typed_parts[1:3]), typed_parts[3]
    if re.search(r"(?<![\d.:])\d\d?\.\d\d(?![\d.])", typed) or (any(typed_parts[:3]) and not has_date):
        raise ValueError
    if not (has_date or has_time) or (typed_parts[0] and str(one.year) not in typed):
        raise ValueError
    today = datetime.datetime.combine(datetime.datetime.now(one.tzinfo), datetime.time())
    moment = parse(today)
    if not re.match(r"\d{4}", typed) and parse(today, dayfirst=True) != moment:
        raise _refusal(text, "could have the day or the month first")
    weekdays = {parser.parserinfo().weekday(word) for word in re.findall("[A-Za-z]+", typed)} - {None}
    if weekdays and not (has_date and weekdays == {moment.weekday()}):
        raise _refusal(text, "needs a date that is that day of the week")
    if not typed_parts[0] and moment.date() < today.date():
        raise _refusal(text, "could be this year or the next")
    if not 2000 <= moment.year < 3000:
        raise ValueError
    if not has_time:
        moment += datetime.timedelta(days=1, microseconds=-1)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=tz.tzlocal())
        if moment.astimezone(datetime.UTC).astimezone().hour != moment.hour or tz.datetime_ambiguous(moment):
            raise _refusal(text, "is skipped or repeated when the clocks change, so it needs an offset")
    return moment.astimezone(datetime.UTC)
