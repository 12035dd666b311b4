"""Playing many pairings on shared deals, with a folder to resume from."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt

from casino_agents.evaluation.blocks import Duel, Terms, play_blocks
from casino_agents.evaluation.entrants import Entrant, Side
from casino_agents.evaluation.intervals import Interval
from casino_agents.evaluation.replies import TRANSCRIPTS, require_text_agent
from casino_agents.evaluation.result import PROTOCOL
from casino_agents.evaluation.standings import FORMAT_VERSION, Pairing
from casino_agents.evaluation.store import Layout, Origin, Result, Store
from casino_agents.fingerprints import json_hash
from casino_agents.parallel import Workers
from casino_agents.registry import AGENTS, source_hash, split_options
from casino_agents.reports.tournament import REPORT_FILES
from casino_env import CasinoError, Rules
from casino_env.support.checks import flag, integer, listed, shown
from casino_env.support.files import PathLike, check_outputs, sole_writer, write_file

MAX_AGENTS = 64
_LAYOUT = Layout(
    kind="tournament",
    marker="settings.json",
    marker_format="casino-tournament-settings",
    marker_version=FORMAT_VERSION,
    others=(*REPORT_FILES, "pairings"),
    folders=("pairings",),
    result_format="casino-tournament-pairing",
    result_version=FORMAT_VERSION,
)

Pair = tuple[int, int]
"""The numbers of two agents, in the order in which they were given."""


def entered_agents(agents: Any, *, allow_pickle: bool) -> list[tuple[str | None, Entrant]]:
    """Each agent or spec of a list, or of a dict by name, after any name that it was given."""
    found: list[tuple[str | None, Any]]
    if isinstance(agents, Mapping):
        found = listed("agents", agents.items(), MAX_AGENTS)
        for name in agents:
            if not isinstance(name, str):
                raise CasinoError(f"an agent's name must be text, not {shown(name)}")
    else:
        found = [(None, agent) for agent in listed("agents", agents, MAX_AGENTS)]
    integer("the number of agents", len(found), 2, MAX_AGENTS)
    return [(name, Entrant.of(agent, allow_pickle=allow_pickle)) for name, agent in found]


def named_entrants(agents: list[tuple[str | None, Entrant]], rules: Rules) -> dict[str, Entrant]:
    """Those who really play some rules, by the names given or else by their own."""
    found: dict[str, Entrant] = {}
    handed_over = {}
    for given_name, entered in agents:
        entrant = entered.under(rules)
        name = entrant.name if given_name is None else given_name
        if entrant is not entered:
            handed_over[name] = entered.name
        if name in found and name in handed_over:
            raise CasinoError(
                f"{handed_over[name]} plays as {name} under {rules}, and {name} is entered too:"
                " leave one out"
            )
        if name in found:
            raise CasinoError(
                f"{shown(name)} is entered twice (in Python, a dict gives each agent its own name)"
            )
        found[name] = entrant
    return found


def identity(entrant: Entrant) -> dict[str, Any]:
    """An agent as the settings and the reports describe it."""
    spec = None if entrant.spec is None else os.fspath(entrant.spec)
    return {
        "name": entrant.name,
        "spec": spec,
        "sha256": entrant.sha256,
        "source_sha256": source_hash(spec),
    }


def settings_of(entrants: Mapping[str, Entrant], terms: Terms) -> dict[str, Any]:
    """What a user chose of all that fixes the results."""
    return {
        "protocol": PROTOCOL,
        "agents": [identity(entrant) | {"name": name} for name, entrant in entrants.items()],
        "rules": terms.rules.to_dict(),
        "unit": terms.unit,
        "deals": terms.deals,
        "seed": terms.seed,
        "max_rounds": terms.max_rounds,
        **({"correct_luck": True} if terms.correct_luck else {}),
    }


def open_store(
    settings: dict[str, Any],
    out: PathLike | None,
    under: PathLike | None,
    *,
    assume_unchanged: bool,
) -> Store | None:
    """The folder ``out``, or one ``under`` another that is named after the settings, or none."""
    if out is not None and under is not None:
        raise CasinoError("give out or under, not both")
    for path in (out, under):
        if not isinstance(path, str | os.PathLike | None):
            raise CasinoError(f"a tournament's folder is named by a path, not by {shown(path)}")
    if under is not None:
        kind = "cross-play" if "against" in settings else "tournament"
        out = Path(under, f"{kind}-{json_hash(settings)[:8]}")
    if flag("assume_unchanged", assume_unchanged) and out is None:
        raise CasinoError("assume_unchanged reuses stored results, so it needs out or under")
    return None if out is None else Store(Path(out), _LAYOUT, assume_unchanged=assume_unchanged)


class _StoredPairing(Result):
    """The file of a pairing."""

    settings: str
    """The hash of its tournament's settings."""
    a: int
    b: int
    margin: dict[str, float]
    corrected_margin: dict[str, float] | None = None
    games_cut_off: NonNegativeInt
    wins: list[Annotated[float, Field(ge=0, le=1)]]
    margins: list[FiniteFloat] | None = None
    replies: list[Annotated[list[NonNegativeInt], Field(min_length=4, max_length=4)]] | None = None


class Schedule:
    """The two sides of each pairing, and the store, if any, that keeps their results."""

    def __init__(
        self,
        sides: Mapping[Pair, tuple[Side, Side]],
        terms: Terms,
        settings: dict[str, Any],
        store: Store | None,
        transcripts: PathLike | None = None,
    ) -> None:
        """``transcripts`` is a folder, for a file of each pairing that has any."""
        self._transcripts = transcripts
        if transcripts is not None:
            require_text_agent(each for pair in sides.values() for side in pair for each in side)
            check_outputs((self._transcript_file(pair), TRANSCRIPTS) for pair in sides)
        self._sides = sides
        self._terms = terms
        self._settings = settings
        self._store = store
        self._origins = _origins(sides) if store else {}

    def _transcript_file(self, pair: Pair) -> Path:
        return Path(self._transcripts or "", f"{pair[0]}-{pair[1]}.jsonl")

    def play(
        self, workers: Workers, progress: Callable[[int, int], None] | None
    ) -> tuple[tuple[Pairing, ...], int]:
        """Every pairing, and how many of them the store held already."""
        deals = self._terms.deals
        with workers:
            done = self._stored(self._store) if self._store else {}
            missing = [pair for pair in self._sides if pair not in done]
            transcribe = self._transcripts is not None
            duels = [
                Duel(*self._sides[pair], self._terms, transcribe=transcribe) for pair in missing
            ]
            outcomes = []
            lines = []
            with contextlib.closing(play_blocks(duels, workers)) as blocks:
                for block, played in blocks:
                    outcomes.append(played.outcomes)
                    lines.append(played.transcripts)
                    if progress:
                        progress(len(done) * deals + block.end, len(self._sides) * deals)
                    if block.end < deals:
                        continue
                    pair = missing[block.duel]
                    result = duels[block.duel].result(outcomes)
                    if any(lines):
                        write_file(self._transcript_file(pair), "".join(lines))
                    outcomes = []
                    lines = []
                    replies = result._outcomes.replies.sum(axis=0)
                    done[pair] = Pairing(
                        *pair,
                        wins=result.wins.mean(axis=1),
                        margin=result.margin,
                        games_cut_off=result.to_dict()["games_cut_off"],
                        corrected_margin=result.corrected_margin,
                        margins=result.margins_by_deal() if "against" in self._settings else None,
                        replies=replies.tolist() if replies.any() else None,
                    )
                    if self._store:
                        self._save(self._store, done[pair])
        return tuple(done[pair] for pair in self._sides), len(self._sides) - len(missing)

    def _stored(self, store: Store) -> dict[Pair, Pairing]:
        """The pairings that need not be played again."""
        settings = self._stored_settings(store)
        found = {}
        for pair in self._sides:
            if settings not in (None, self._settings):
                store.outdate(_place(pair), "The networks of casino-env's agents have changed.")
            elif stored := store.load(_place(pair), _StoredPairing, self._origins[pair]):
                found[pair] = self._pairing(stored, pair, store.path / _place(pair))
        store.prepare()
        return found

    def _stored_settings(self, store: Store) -> dict[str, Any] | None:
        """Those that the folder has. It is refused if they are of another tournament."""
        stored = store.read_marker()
        if stored is None:
            return None
        del stored["format"], stored["version"]
        if difference := _difference(stored, self._settings):
            raise store.refusal(difference)
        return stored

    def _pairing(self, stored: _StoredPairing, pair: Pair, file: Path) -> Pairing:
        remedy = "delete it to play that pairing again"
        if (stored.settings, stored.a, stored.b) != (json_hash(self._settings), *pair):
            raise CasinoError(f"{file} is from another tournament or pairing: {remedy}")
        damaged = CasinoError(f"{file} is damaged: {remedy}")
        if len(stored.wins) != self._terms.deals:
            raise damaged
        if stored.margins and len(stored.margins) != self._terms.deals:
            raise damaged
        try:
            margin = Interval(**stored.margin)
            corrected = None
            if self._terms.correct_luck:
                corrected = Interval(**stored.corrected_margin or {})
        except TypeError:
            raise damaged from None
        wins = np.array(stored.wins)
        margins = np.array(stored.margins) if stored.margins else None
        return Pairing(
            *pair, wins, margin, stored.games_cut_off, corrected, margins, stored.replies
        )

    def _save(self, store: Store, pairing: Pairing) -> None:
        store.set_aside()
        # The settings wait for a result, so that a mistyped first try does not claim the folder.
        with sole_writer(store.path):
            if self._stored_settings(store) != self._settings:
                header = {"format": _LAYOUT.marker_format, "version": FORMAT_VERSION}
                text = json.dumps(header | self._settings, indent=2, allow_nan=False)
                write_file(store.path / _LAYOUT.marker, f"{text}\n")
        stored = _StoredPairing(
            settings=json_hash(self._settings),
            a=pairing.a,
            b=pairing.b,
            games_cut_off=pairing.games_cut_off,
            wins=pairing.wins.tolist(),
            margins=None if pairing.margins is None else pairing.margins.tolist(),
            replies=pairing.replies,
            **pairing._margins(),
        )
        pair = (pairing.a, pairing.b)
        store.save(_place(pair), stored, self._origins[pair])


def _place(pair: Pair) -> Path:
    return Path("pairings", f"{pair[0]}-{pair[1]}.json")


def _origins(sides: Mapping[Pair, tuple[Side, Side]]) -> dict[Pair, Origin]:
    entrants = {id(each): each for first, second in sides.values() for each in (*first, *second)}
    own = {key: Origin.of(entrant) for key, entrant in entrants.items()}
    return {
        pair: Origin.joined(own[id(each)] for each in (*first, *second))
        for pair, (first, second) in sides.items()
    }


def _difference(stored: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    """What makes stored settings those of another tournament, if anything does."""
    if "against" in stored and "against" not in wanted:
        return "holds cross-play, not a round robin"
    if "against" in wanted and "against" not in stored:
        return "holds a round robin, not cross-play"

    old_agents = _as_chosen(stored.get("agents"))
    new_agents = _as_chosen(wanted["agents"])
    names = [agent.get("name") for agent in old_agents]
    if names != [agent["name"] for agent in new_agents]:
        return f"holds a tournament of other agents, or in another order: {shown(names)}"
    for old, new in zip(old_agents, new_agents, strict=True):
        if old != new:
            return f"holds results of {shown(new['name'])}, which has changed since"
    if _as_chosen(stored.get("against")) != _as_chosen(wanted.get("against")):
        return "holds cross-play against another side, or one that has changed since"

    stored = {"correct_luck": False} | stored
    for name, value in ({"correct_luck": False} | wanted).items():
        if name not in ("agents", "against") and stored.get(name) != value:
            return f"holds a tournament with {name} {shown(stored.get(name))}, not {shown(value)}"
    return None


def _as_chosen(agents: Any) -> list[dict[str, Any]]:
    """Agents' identities, without the hashes of our own networks, which an upgrade changes."""
    found = []
    for agent in agents if isinstance(agents, list) else []:
        if isinstance(agent, dict):
            is_ours = split_options(str(agent.get("spec")))[0] in AGENTS
            found.append(agent | {"sha256": None} if is_ours else agent)
    return found
