"""Reading an upload from a request, within the league's limits."""

import contextlib
import io
import logging
from typing import NamedTuple, cast

from python_multipart import create_form_parser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File
from starlette.requests import Request

from referee.bots.archives import make_zip
from referee.league.entries import LeagueLimits, Refusal
from referee.league.uploads import require_small

PART_OVERHEAD_BYTES = 512  # a multipart boundary, and headers with a file's path
SPARE_PARTS = 8

# The sender is told about a malformed form. The organiser's terminal is not.
logging.getLogger("python_multipart").addHandler(logging.NullHandler())


class Upload(NamedTuple):
    filename: str
    data: bytes


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


def least_upload_size(request: Request, body_size: int, limits: LeagueLimits) -> int:
    """The smallest upload that a body of this size can hold. A form's own headers do not count."""
    return body_size - (PART_OVERHEAD_BYTES * (limits.files + SPARE_PARTS) if is_form(request) else 0)


async def read_body(request: Request, limits: LeagueLimits) -> bytes:
    body = io.BytesIO()
    async with contextlib.aclosing(request.stream()) as chunks:
        async for chunk in chunks:
            require_small(least_upload_size(request, body.tell() + len(chunk), limits), limits)
            body.write(chunk)
    return body.getvalue()


def unwrap_form(content_type: str, body: bytes, limits: LeagueLimits) -> Upload:
    """One `file` field is the upload. Several, or one with a path, are a folder, and are zipped."""
    files: dict[str, bytes] = {}
    parts = 0

    def on_part(part: Field | File) -> None:
        nonlocal parts
        parts += 1
        if isinstance(part, File) and part.field_name == b"file" and part.file_name:
            name = part.file_name.decode(errors="replace")
            if name in files:
                raise Refusal("malformed", "The form holds two files of one name. Send each once.")
            files[name] = cast(io.BytesIO, part.file_object).getvalue()
        if len(files) > limits.files or parts > limits.files + SPARE_PARTS:
            raise Refusal(
                "size",
                f"The upload is over this league's limit of {limits.files:,} files. "
                "Leave out what the bot does not need.",
            )

    try:
        if not body.rstrip().endswith(b"--"):
            raise ValueError("it is cut short")
        parser = create_form_parser(
            {"Content-Type": content_type.encode("latin-1")},
            on_part,
            on_part,
            config={"MAX_MEMORY_FILE_SIZE": len(body)},
        )
        parser.write(body)
        parser.finalize()
    except (FormParserError, ValueError, TypeError, LookupError):  # the last two come from odd headers
        raise Refusal("malformed", "The form is not well-formed multipart data. Send it again.") from None
    if not files:
        raise Refusal("malformed", "The form has no file in its field `file`. Choose a file or a folder.")
    first = next(iter(files))
    if len(files) == 1 and "/" not in first:
        return Upload(first, files[first])
    if any(len(name) > PART_OVERHEAD_BYTES or not name.isprintable() for name in files):
        raise Refusal("malformed", "A file's name is too long, or has control characters. Rename it.")
    folder = first.partition("/")[0].strip(".-") if "/" in first else ""
    return Upload(f"{folder[:30] or 'bot'}.zip", make_zip(files, level=1))
