"""The Jinja environment of each format, with its escaping and its filters."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from trtdebug import templates
from trtdebug.cache import load, save
from trtdebug.errors import InputError
from trtdebug.quantities import count
from trtdebug.report import escaping, phrases
from trtdebug.report.destination import Destination
from trtdebug.report.rendering import issue_form, layout

BUILT_IN = Path(templates.__file__).parent
_SUFFIXES = {"text": "txt", "markdown": "md", "html": "html", "reply": "reply"}
_STYLES = {
    "bold": "1",
    "dim": "2",
    "red": "31",
    "green": "32",
    "yellow": "33",
    "cyan": "36",
    "fault": "1;31",
    "degraded": "1;33",
    "clean": "1;32",
    "unknown": "1;35",
    "confirmed": "1;31",
    "likely": "1;33",
    "possible": "1",
}
_NARROWEST, _WIDEST = 40, 120


class _CompiledTemplates(jinja2.BytecodeCache):
    """Compiling our templates takes longer than diagnosing most logs.

    Jinja's own file cache would load code that another user wrote, so ours holds the bytes.
    """

    def __init__(self, format: str) -> None:
        # Jinja notices a changed template, but not a change in the settings that it was compiled with.
        self._settings = f"{jinja2.__version__} {os.stat(__file__).st_mtime_ns} {format} ".encode()

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(load("template", self._settings + bucket.key.encode()) or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        save("template", self._settings + bucket.key.encode(), bucket.bytecode_to_string())


def render_template(name: str, data: dict[str, Any], to: Destination) -> str:
    """Render the built-in document `name`, or the user's template, with the escaping of the format."""
    environment = _environment(to.format, to.colour, to.width, to.verbose)
    if to.template:
        return _render_own(to.template, environment, data)
    file = f"{name}.{_SUFFIXES[to.format]}.j2"
    if not (BUILT_IN / file).exists():
        raise InputError(f"{name} has no --format {to.format}")
    text = environment.get_template(file).render(data, document=data)
    return text.strip("\n") + "\n"


def _render_own(template: Path, environment: jinja2.Environment, data: dict[str, Any]) -> str:
    # Built-in files come first, so that a copy of report.md.j2 still finds the macros that it imports.
    loader = jinja2.FileSystemLoader([BUILT_IN, template.parent], "utf-8-sig")
    own = environment.overlay(loader=loader, bytecode_cache=None)
    try:
        return own.from_string(template.read_text(encoding="utf-8-sig")).render(data, document=data)
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{error.filename or template}:{error.lineno}: {error.message}") from error
    except jinja2.TemplateNotFound as error:
        raise InputError(f"{template}{_failed_line(error)}: there is no template {error.name}") from error
    except Exception as error:  # a template is a program, and may fail in any way
        raise InputError(f"{template}{_failed_line(error)}: {error}") from error


def _failed_line(error: Exception) -> str:
    from traceback import extract_tb

    lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == "<template>"]
    return f":{lines[-1]}" if lines else ""


@cache
def _environment(format: str, colour: bool, width: int | None, verbose: bool) -> jinja2.Environment:
    markdown = format in ("markdown", "reply")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(BUILT_IN),
        bytecode_cache=_CompiledTemplates(format),
        autoescape=markdown or format == "html",
        finalize=_as_markdown if markdown else None,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(_by_name(*phrases.FILTERS, *layout.FILTERS, *issue_form.FILTERS))
    environment.filters.update(counted=count, quote=shlex.quote)
    environment.filters.update(_terminal_filters(colour and format == "text", width))
    environment.tests["starts"] = str.startswith
    environment.globals["is_verbose"] = lambda: verbose
    if markdown:
        environment.filters["code"] = lambda text: Markup(escaping.markdown_code(str(text)))
        environment.filters["fence"] = lambda *given: Markup(escaping.markdown_fence(*given))
    if format == "html":
        from trtdebug.report.rendering import drawings

        environment.filters.update(_by_name(*drawings.FILTERS), prose=_html_prose)
    return environment


def _by_name(*filters: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {each.__name__: each for each in filters}


def _as_markdown(value: object) -> Markup:
    return value if isinstance(value, Markup) else Markup(escaping.markdown_text(str(value)))


def _html_prose(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _terminal_filters(colour: bool, width: int | None) -> dict[str, Callable[..., str]]:
    # Taking the context keeps Jinja from running these at compile time, and so into the cache.
    @jinja2.pass_context
    def paint(_: object, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour and text else text

    @jinja2.pass_context
    def wrap(_: object, text: str, indent: int = 0, start: int | None = None) -> str:
        """Fit prose that begins at column `start` to the terminal; further lines begin at `indent`."""
        text = " ".join(text.split())
        start = indent if start is None else start
        columns = max(_NARROWEST, min(width - 1, _WIDEST)) if width else None
        if columns is None or start + len(text) <= columns:
            return text
        import textwrap

        return textwrap.fill(
            text,
            columns,
            initial_indent=" " * start,
            subsequent_indent=" " * indent,
            break_long_words=False,
            break_on_hyphens=False,
        ).lstrip()

    return {"paint": paint, "wrap": wrap}
