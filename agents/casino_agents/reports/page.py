"""One self-contained HTML page. Any ``str`` is escaped; only ``Html`` passes as it is."""

import base64
import hashlib
import html
from collections.abc import Iterable, Sequence

from casino_agents.reports.text import printable

__all__: list[str] = []

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2329; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0; }
h2 { margin: 2.2rem 0 0.4rem; }
p, figcaption { color: #48515a; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.35rem 0.8rem; border-bottom: 1px solid #d9dee3; text-align: right; }
th { min-width: 4rem; max-width: 16rem; overflow-wrap: anywhere; }
th:first-child { text-align: left; }
thead th { border-bottom: 2px solid #1d2329; vertical-align: bottom; }
td { white-space: nowrap; }
small { display: block; color: #39424a; }
code { font-size: 0.8rem; }
figure { margin: 1.2rem 0; }
img { max-width: 100%; }
"""


class Html(str):
    """Markup that is already safe."""

    __slots__ = ()


def _escaped(part: str) -> str:
    return part if isinstance(part, Html) else html.escape(printable(part))


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    """An element. Write ``class_`` for the attribute ``class``."""
    listed = "".join(
        f' {key.rstrip("_")}="{html.escape(printable(value))}"' for key, value in attributes.items()
    )
    if name in ("img", "meta"):
        return Html(f"<{name}{listed}>")
    return Html(f"<{name}{listed}>{''.join(map(_escaped, children))}</{name}>")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Html:
    """A table whose first column names its rows. A cell may be a whole ``td`` element."""

    def cell(content: str) -> Html:
        is_whole = isinstance(content, Html) and content.startswith("<td")
        return Html(content) if is_whole else tag("td", content)

    head = tag("tr", *(tag("th", name, scope="col") for name in header))
    body = (tag("tr", tag("th", name, scope="row"), *map(cell, cells)) for name, *cells in rows)
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="scroll")


def figure(svg: bytes, caption: str) -> Html:
    """A chart, held in the page itself."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return tag("figure", tag("img", src=source, alt=caption), tag("figcaption", caption))


def page(
    title: str, *parts: str, kind: str, version: int, style: str = "", script: str = ""
) -> str:
    """A whole document, which loads nothing. ``kind`` and ``version`` name its format.

    ``style`` and ``script`` are our own code, never users' text. No other script can run.
    """
    policy, ending = _POLICY, []
    if script:
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy, ending = f"{_POLICY}; script-src 'sha256-{digest}'", [tag("script", Html(script))]
    head = (
        tag("meta", charset="utf-8"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": policy}),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", name="format", content=kind),
        tag("meta", name="version", content=str(version)),
        tag("title", title),
        tag("style", Html(_STYLE + style)),
    )
    body = (Html(f"\n{_escaped(part)}") for part in (tag("h1", title), *parts, *ending))
    return f"<!doctype html>\n{tag('html', tag('head', *head), tag('body', *body), lang='en')}\n"
