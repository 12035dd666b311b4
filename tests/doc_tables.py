"""The manual's tables that come from the code. As a module, it writes them."""

import json
import warnings
from collections import defaultdict

import numpy as np

import casino_env
from casino_agents.benchmarking import PUBLISHED
from casino_agents.benchmarking.scores import read_scores
from casino_agents.benchmarking.statistics import interquartile_mean
from casino_agents.benchmarking.suite import read_suite
from casino_agents.training.config import _complete, settings_model
from casino_agents.training.networks.choice import NetworkSettings
from casino_agents.training.registry import ALGORITHMS
from casino_agents.training.settings import SharedSettings
from casino_env import Encoding, Game, Rules
from casino_env.engine.encoding import draft
from casino_env.engine.encoding.fields import REWARDS
from tests.helpers import ROOT


def markdown(header, rows):
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def actions():
    kinds = {
        draft.TRAIL: "Trail this card.",
        draft.CAPTURE: "Capture with this card.",
        draft.ADD: "Add this table card to the group being filled. A build is its lowest card.",
        draft.FINISH: "Finish the move.",
        draft.BUILD: "Build with this card.",
        draft.ANNOUNCE: "Announce a value, from 1.",
    }
    counts = {name: Encoding(Rules.preset(name)).action_count for name in ("finnish", "classic")}
    rows = []
    for first, end in zip(kinds, [*list(kinds)[1:], counts["classic"]], strict=True):
        games = ", ".join(f"`{name}`" for name, count in counts.items() if first < count)
        rows.append([first if end == first + 1 else f"{first} to {end - 1}", games, kinds[first]])
    return markdown(["Actions", "In", "Meaning"], rows)


def paid(reward, game, move):
    """Each seat's reward for a move. Without one, for an action outside the mask."""
    env = casino_env.env(game.rules, actions="menu", reward=reward)
    env.reset(options={"game": game})
    with warnings.catch_warnings(action="ignore"):
        env.step(env.unwrapped.actions_for(move)[0] if move else env.encoding.action_count - 1)
    return ", ".join(f"{x:+g}".replace("-", "−") if x else "0" for x in env.rewards.values())


def rewards():
    def position(hands, table, deck="2C 3C 5C 6C 7C 8C", **more):
        rules = Rules.preset("finnish", players=len(hands))
        return Game.from_position(rules, hands, table, deck=deck, **more)

    ending = position(["9S", ""], "9H", "", scores=(15, 3))
    cases = {
        "Takes `TD`": (position(["TH", "9S"], "TD 3H"), "TH takes TD"),
        "The same, of three players": (position(["TH", "9S", "8S"], "TD 3H"), "TH takes TD"),
        "Sweeps": (position(["4C", "9S"], "4D"), "4C takes 4D"),
        "Sweeps, which cancels seat 1's sweep": (
            position(["4C", "9S"], "4D", sweeps=(0, 1)),
            "4C takes 4D",
        ),
        "Wins the match with both majorities": (ending, "9S takes 9H"),
        "Forfeits a one-round game": (Game(Rules.preset("finnish", rounds=1), 0), None),
        "The same, in `classic`": (Game(Rules.preset("classic", rounds=1), 0), None),
    }
    rows = [[name, *(paid(reward, *case) for reward in REWARDS)] for name, case in cases.items()]
    return markdown(["Seat 0", *(f"`{reward}`" for reward in REWARDS)], rows)


def table(heading, layout, names, note=""):
    rows = [
        [f"`{field.name}`", " × ".join(map(str, field.shape)), field.high, field.meaning]
        for field in map(layout.field, names)
    ]
    fields = markdown(["Field", "Shape", "Most", "Meaning"], rows)
    return "\n\n".join(filter(None, [f"## {heading}", note, fields]))


def observations():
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

    past = Encoding(classic, history="deal").layout.parts("history")

    family = Encoding(Rules.preset("scopa"), "menu").layout
    game, primiera_row = family.parts("game"), family.parts("rows")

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
        table(
            "In each row of `history`",
            past,
            past,
            "With [`history`](environments.md#move-history), that field has a row for each move of"
            " a deal or a\n"
            "round: oldest first, and then rows of zeros.",
        ),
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
            "In the wider family",
            family,
            beyond(family, menu.layout),
            "Observations begin with `game` under rules that build above 10, or that use\n"
            "[a field of the family](family.md#the-fields). The others come with a primiera. In\n"
            "all fields, spades stand for the `majority_suit`.",
        ),
        table("In `game`", game, game),
        table(
            "At the end of the summary, with a primiera",
            family.parts("summary"),
            beyond(family.parts("summary"), summary),
        ),
        table("At the end of each row, with a primiera", primiera_row, beyond(primiera_row, row)),
        table(
            "In `state()`",
            steps.state_layout,
            beyond(steps.state_layout, steps.layout),
            "For centralised critics: the mover's observation, and then these.\n"
            "`encoding.state_layout` names the slices.",
        ),
    ]
    return "\n\n".join(tables)


def settings():
    def section(title, model, defaults, listed):
        """The settings that are not yet listed, and then the other defaults of those that are."""
        rows = [
            (f"`{name}`", f"`{json.dumps(value)}`", model.model_fields[name].description)
            for name, value in defaults.items()
            if name not in listed
        ]
        others = [
            f"`{name} = {json.dumps(value)}`"
            for name, value in defaults.items()
            if name != "algo" and listed.get(name, value) != value
        ]
        parts = [f"## {title}", markdown(("Setting", "Default", "Meaning"), rows)]
        if others:
            parts.append(f"It has other defaults too: {', '.join(others)}.")
        return parts

    shared, of_networks = SharedSettings.defaults(), NetworkSettings.defaults()
    parts = section("Every algorithm", SharedSettings, shared, {})
    parts += section("Every algorithm but `nfsp`", NetworkSettings, of_networks, shared)
    for algo in ALGORITHMS:
        parts += section(f"`{algo}`", settings_model(algo), _complete(algo, {}), of_networks)
    return "\n\n".join(parts)


def published():
    parts = []
    for name in ("full", "cards", "family", "transfer"):
        suite = read_suite(name)
        runs = defaultdict(list)
        for (task, algorithm, _), curve in read_scores(PUBLISHED[name], suite).items():
            runs[task, algorithm].append(curve.points[-1])
        algorithms = list(dict.fromkeys(algorithm for _, algorithm in runs))
        rows = []
        for task in suite.tasks:
            form = ".3f" if task.judge == "exploitability" else "+.2f"
            cells = [_figure(runs[task.name, algorithm], form) for algorithm in algorithms]
            if any(cells):
                rows.append((f"`{task.name}`", *cells))
        longest = [
            max(end.cpu_seconds for key, ends in runs.items() for end in ends if key[1] == each)
            for each in algorithms
        ]
        rows.append(("CPU seconds of the longest run", *map(round, longest)))
        header = ("Task", *(f"`{algorithm}`" for algorithm in algorithms))
        parts += f"### The suite `{name}`", f"This is version {suite.version}."
        parts.append(markdown(header, rows))
    return "\n\n".join(parts)


def _figure(ends, form):
    """The interquartile mean of some runs' last scores, and their range."""
    if not ends:
        return ""
    assert len(ends) >= 6
    scores = np.array([end.score for end in ends])
    mean = interquartile_mean([scores])["mean"]
    return f"{mean:{form}} ({scores.min():{form}} to {scores.max():{form}})".replace("-", "−")


PAGES = {
    ROOT / "docs/results.md": (published,),
    ROOT / "docs/settings.md": (settings,),
    ROOT / "docs/environments.md": (actions, rewards),
    ROOT / "docs/observations.md": (observations,),
}


def page(path):
    text = path.read_text(encoding="utf-8")
    for make in PAGES[path]:
        marker = f"<!-- {make.__name__}, written by `python -m tests.doc_tables` -->"
        before, rest = text.split(marker)
        text = f"{before}{marker}\n\n{make()}\n\n{rest[rest.index('<!-- end -->') :]}"
    return text


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(page(path), encoding="utf-8")
