"""The tables that end docs/environments.md. Run as a module, it writes them there."""

from casino_env import Encoding, Rules
from tests.helpers import ROOT

PAGE = ROOT / "docs/environments.md"


def table(heading, layout, names, note=""):
    rows = ["| Field | Shape | Most | Meaning |", "|---|---|---|---|"]
    for field in map(layout.field, names):
        shape = " × ".join(map(str, field.shape))
        rows.append(f"| `{field.name}` | {shape} | {field.high} | {field.meaning} |")
    return "\n\n".join(filter(None, [f"### {heading}", note, "\n".join(rows)]))


def page():
    classic = Rules.preset("classic")
    steps, menu, plain = (
        Encoding(classic),
        Encoding(classic, "menu"),
        Encoding(Rules(), "menu", lookahead=False),
    )
    position = [name for name in plain.layout if name in steps.layout]
    row, plain_row, summary = (
        menu.layout.parts("rows"),
        plain.layout.parts("rows"),
        menu.layout.parts("summary"),
    )

    def beyond(layout, *others):
        return [name for name in layout if not any(name in other for other in others)]

    tables = [
        table("In every observation", steps.layout, position),
        table(
            "With building",
            steps.layout,
            [n for n in beyond(steps.layout, position) if n in menu.layout],
        ),
        table("With `steps`", steps.layout, beyond(steps.layout, menu.layout)),
        table("With `menu`", menu.layout, beyond(menu.layout, steps.layout)),
        table("In the summary", summary, summary),
        table("In each row", row, plain_row),
        table(
            "In each row, with lookahead",
            row,
            beyond(row, plain_row),
            "Worth is `greedy`'s, in twentieths of a point. Chances take all deals of the unseen\n"
            "cards as equally likely, apart from promised ones. The richest capture is a quick\n"
            "estimate, which may fall short where groups overlap.",
        ),
        table(
            "In `state()`",
            steps.state_layout,
            beyond(steps.state_layout, steps.layout),
            "For centralised critics: the mover's observation, and then these.\n"
            "`encoding.state_layout` names the slices.",
        ),
    ]
    written, marker, _ = PAGE.read_text(encoding="utf-8").partition("tests.layout_tables`. -->")
    return "\n\n".join([written + marker, *tables]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
