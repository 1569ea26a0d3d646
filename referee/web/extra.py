"""Checking that the libraries of the extra `web` are installed."""

from importlib.util import find_spec

from referee.errors import BadInput

FOR_PAGES = ("jinja2", "markdown_it")
FOR_SERVING = (*FOR_PAGES, "hypercorn", "python_multipart", "starlette")


def require_extra(command: str, modules: tuple[str, ...]) -> None:
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise BadInput(
            f"`referee {command}` needs the extra `web` ({', '.join(missing)} not found). "
            "In the referee's checkout, run: pip install '.[web]'"
        )
