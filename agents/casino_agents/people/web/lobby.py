"""The screen on which a game, its players and the opponents are chosen."""

from collections.abc import Iterator, Mapping

from casino_agents.people.labels import labels
from casino_agents.people.play.rulebook import rulebook
from casino_agents.people.web.room import OPPONENTS
from casino_agents.reports.page import Html, breakable, joined, tag
from casino_env import PRESETS, Record, Rules
from casino_env._support.kinds import HUMAN
from casino_env.render.scene import counted

__all__: list[str] = []

_SEATS = (2, 3, 4)


def title_of(rules: Rules) -> str:
    """The name of the nearest preset, as a title."""
    return str(rules).partition(" ")[0].replace("_", " ").capitalize()


def lobby() -> Html:
    ends = {OPPONENTS[0]: " (best)", OPPONENTS[-1]: " (worst)"}
    agents = [tag("option", name + ends.get(name, ""), value=name) for name in OPPONENTS]
    seats = (
        tag("label", tag("span"), tag("select", *agents, name="opponent"), class_="opponent")
        for _ in range(max(_SEATS) - 1)
    )
    counts = (tag("option", str(count)) for count in _SEATS)
    form = tag(
        "form",
        tag("label", tag("span", "Game"), tag("select", *_games(), name="rules")),
        tag("p", id="about"),
        tag("label", tag("span", "Players"), tag("select", *counts, name="players")),
        *seats,
        tag("button", "Deal", class_="main"),
    )
    return tag("main", form, tag("div", id="saved"), id="lobby", hidden="")


def saved_matches(records: Mapping[str, Record]) -> Html:
    """A button for each unfinished match, by file."""
    buttons = []
    for file, record in records.items():
        names = labels([name for name in record.agents or () if name != HUMAN])
        about = f"{title_of(record.rules)} against {', '.join(dict.fromkeys(names))}"
        where = tag("small", breakable(f"{counted(len(record.moves), 'move')}, in {file}"))
        buttons.append(tag("button", breakable(about), where, type="button", data_file=file))
    return joined([tag("h2", "Or go on with a match"), *buttons] if buttons else [])


def _games() -> Iterator[Html]:
    for name in PRESETS:
        rules = Rules.preset(name)
        book = dict(rulebook(rules))
        firsts = (
            book[heading].partition(". ")[0].rstrip(".") for heading in ("Capturing", "The match")
        )
        building = "You may also build. " * rules.building
        yield tag(
            "option",
            title_of(rules),
            value=name,
            data_about=f"{len(rules.deck)} cards. {'. '.join(firsts)}. {building}".strip(),
            data_players=str(rules.players),
            data_teams=str(int(Rules.preset(name, players=4).teams)),
        )
