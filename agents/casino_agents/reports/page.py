"""One self-contained HTML page. Any ``str`` is escaped; only ``Html`` passes as it is."""

import base64
import hashlib
import html
import re
from collections.abc import Iterable, Sequence
from importlib import resources

from casino_agents.reports.charts import Chart
from casino_agents.reports.text import printable

__all__: list[str] = []

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_JOINTS = re.compile(r"(?<=[/\\_:,=.])(?=[^\W\d])")
_VOID = ("img", "input", "link", "meta", "source")
_PHONE_CHART = "(max-width: 48rem)"  # any narrower, a wide chart's letters fall below 12px


class Html(str):
    """Markup that is already safe."""

    __slots__ = ()


def _escaped(part: str) -> str:
    return part if isinstance(part, Html) else html.escape(printable(part))


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    """An element. Write ``class_`` for the attribute ``class``, and ``_`` for any hyphen."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(printable(value))}"'
        for key, value in attributes.items()
    )
    if name in _VOID:
        return Html(f"<{name}{listed}>")
    return Html(f"<{name}{listed}>{joined(children)}</{name}>")


def joined(parts: Iterable[str]) -> Html:
    return Html("".join(map(_escaped, parts)))


def breakable(name: str) -> Html:
    """A name that may wrap after the signs that join its words, as in a path or a spec."""
    if isinstance(name, Html):
        return name
    return Html("<wbr>".join(map(_escaped, _JOINTS.split(name))))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *, stacks: bool = True) -> Html:
    """A table whose first column names its rows. A cell may be a whole ``td`` element.

    On a phone its rows become blocks, unless it is narrow enough to do without ``stacks``.
    """

    def cell(column: str, content: str) -> Html:
        if not (isinstance(content, Html) and content.startswith("<td")):
            content = tag("td", content)
        return Html(f'<td data-column="{_escaped(column)}"{content[3:]}') if stacks else content

    head = tag("tr", *(tag("th", breakable(name), scope="col") for name in header))
    body = (
        tag("tr", tag("th", breakable(name), scope="row"), *map(cell, header[1:], cells))
        for name, *cells in rows
    )
    whole = tag("table", tag("thead", head), tag("tbody", *body), class_="stacks" * stacks)
    about = f"Table: {', '.join(filter(None, header[:3]))}"
    return tag("div", whole, class_="scroll", tabindex="0", role="group", aria_label=about)


def figure(chart: Chart, caption: str) -> Html:
    """A chart, held in the page itself."""
    wide, narrow = (f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}" for svg in chart)
    sources = tag("source", media=_PHONE_CHART, srcset=narrow), tag("img", src=wide, alt=caption)
    return tag("figure", tag("picture", *sources), tag("figcaption", breakable(caption)))


def page(
    title: str,
    *parts: str,
    kind: str,
    version: int,
    style: str = "",
    script: str = "",
    is_served: bool = False,
) -> str:
    """A whole document, which loads nothing. ``kind`` and ``version`` name its format.

    ``style`` and ``script`` are our own code, never users' text. No other script can run. The
    script of a page that ``is_served`` may talk to its server.
    """
    policy, ending = _POLICY + "; connect-src 'self'" * is_served, []
    if script:
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy, ending = f"{policy}; script-src 'sha256-{digest}'", [tag("script", Html(script))]
    head = (
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", name="format", content=kind),
        tag("meta", name="version", content=str(version)),
        *[tag("link", rel="icon", href="data:,")] * is_served,  # or the browser asks for one
        tag("title", title),
        tag("style", Html((resources.files(__package__) / "page.css").read_text("utf-8") + style)),
    )
    body = (Html(f"\n{_escaped(part)}") for part in (tag("h1", breakable(title)), *parts, *ending))
    return f"<!doctype html>\n{tag('html', tag('head', *head), tag('body', *body), lang='en')}\n"
