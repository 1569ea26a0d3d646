import datetime
import time

import pytest

from referee.errors import BadInput
from referee.league.deadlines import read_deadline


@pytest.fixture(autouse=True)
def in_central_europe(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "utc"),
    [
        ("2031-05-04T17:00", "2031-05-04 15:00:00"),
        ("2031-01-04 9:00", "2031-01-04 08:00:00"),
        ("2031-05-04 11:59 pm", "2031-05-04 21:59:00"),
        ("2031-05-04 17:00 UTC", "2031-05-04 17:00:00"),
        ("2031-05-04 17:00 utc", "2031-05-04 17:00:00"),
        ("2031-05-04 17:00 UTC+3", "2031-05-04 14:00:00"),
        ("2031-05-04 17:00 CEST", "2031-05-04 15:00:00"),
        ("2031-05-04T17:30:05.25-05:00", "2031-05-04 22:30:05"),
        ("May 4 2031", "2031-05-04 21:59:59"),
        ("2031-03-30", "2031-03-30 21:59:59"),
        ("Sunday, 4 May 2031 at 5pm", "2031-05-04 15:00:00"),
        ("13.5.2031 12:00", "2031-05-13 10:00:00"),
        ("5/5/2031", "2031-05-05 21:59:59"),
        ("2031-10-26 02:30+01:00", "2031-10-26 01:30:00"),
    ],
)
def test_a_deadline_is_read_as_it_was_meant(typed, utc):
    assert f"{read_deadline(typed):%Y-%m-%d %H:%M:%S}" == utc


def test_a_time_alone_is_todays_and_none_is_none():
    assert (
        read_deadline("9:00")
        == datetime.datetime.combine(datetime.date.today(), datetime.time(9)).astimezone()
    )
    assert read_deadline(" Never") is read_deadline("none") is None


@pytest.mark.parametrize(
    "typed",
    [
        *("2031-05-04T17.30+02:00", "17.30+02:00", "2031-05-04 17.30", "04/05/2031", "4.5.2031 9:00"),
        *("2031-02-30", "2031-13-04", "May 2031", "2031", "5", "friday", "saturday 9:00", "", "soon"),
        *("2031-05-04 17:00 CST", "2031-03-30 02:30", "2031-10-26 02:30", "0031-05-04", 30 * "9"),
        *("2031-05-04 13:00 pm", "2031-05-04 17:00+25:00", "Monday May 4 2031", "4 May 31"),
    ],
)
def test_what_is_ambiguous_or_does_not_exist_is_refused(typed):
    with pytest.raises(BadInput, match="Write it as"):
        read_deadline(typed)
