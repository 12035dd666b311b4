"""Solved endings as prompts with the exact loss of every move: a reward that needs no judge."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from casino_agents.networks import ShippedAgent
from casino_agents.search.kernels.ending import solved_ending
from casino_env import CasinoError, Game, IllegalMove, Move, Rules, States, View
from casino_env.cards import format_cards
from casino_env.engine.game.chance import TRAINING
from casino_env.engine.packing import seed_series, unpack
from casino_env.envs.text import listed_moves, prompt, read_move
from casino_env.envs.text.prompts import introduction
from casino_env.errors import NeedsUpgrade
from casino_env.rules.rules import check_rules
from casino_env.support.checks import flag, integer

FORMAT = "casino-puzzle"
FORMAT_VERSION = 1
_GAMES = 256  # played at once
_MOST_MOVES = 64  # that a puzzle may have
_PATIENCE = 8  # batches of games in a row that may give nothing new


def puzzles(
    rules: Rules | str = "finnish", count: int = 1000, seed: int = 0, *, list_moves: bool = True
) -> Iterator[dict[str, Any]]:
    """So many different turns from the final deals of ``net``, in which the choice matters.

    Each is ready for JSON. It has a ``prompt``, and by move the ``losses``: how many points of the
    round's margin that move gives up against the best, if both seats play best after it.

    There are ``count``, from games under the ``rules`` that ``seed`` deals. With ``list_moves``, a
    prompt numbers the legal moves.
    """
    rules = check_rules(rules).replace(rounds=1)
    if rules.players != 2 or (len(rules.deck) - rules.table_size) % 2:
        raise CasinoError(
            f"puzzles are endings in which no card is hidden, so they need two players and a deck"
            f" that is dealt to its end, unlike {rules}"
        )
    count = integer("count", count, 1, 10**8)
    found = _all_puzzles(rules, integer("seed", seed, 0), flag("list_moves", list_moves))
    return itertools.islice(found, count)


def _all_puzzles(rules: Rules, seed: int, list_moves: bool) -> Iterator[dict[str, Any]]:
    agent = ShippedAgent(sample=True, seed=seed)
    rng = np.random.default_rng(seed)
    met: set[int] = set()
    fruitless = 0
    for first in itertools.count(0, _GAMES):
        states = States.from_seeds(
            seed_series(seed, TRAINING, _GAMES, first).view(np.uint64), rules
        )
        while states.view(0).deck_size:
            states.play_out(agent, until="deal")
        # Each game stops at a turn of its own, so that no two puzzles come from one ending.
        plies = rng.integers(max(sum(states.view(0).hand_sizes) - 2, 1), size=_GAMES)
        for ply in range(plies.max()):
            states.play(agent, plies > ply)
        fruitless += 1
        for index, key in enumerate(map(hash, map(tuple, states.position_keys().tolist()))):
            if key not in met and (puzzle := _puzzle(states.view(index), list_moves)):
                met.add(key)
                fruitless = 0
                yield puzzle
        if fruitless == _PATIENCE:
            raise CasinoError(f"only {len(met):,} different puzzles were found in {rules}")


def _puzzle(view: View, list_moves: bool) -> dict[str, Any] | None:
    moves, values = solved_ending(view)
    if not 0 < len(moves) <= _MOST_MOVES or values.min() == values.max():
        return None
    hands = [view.hand, view.unseen][:: -1 if view.seat else 1]
    task = (
        f"This is the final deal, so the other seat holds the cards that are left:"
        f" {format_cards(view.unseen)}. Find the move that ends the round best for you, in the"
        " difference of your points and theirs, if both of you play perfectly."
    )
    paragraphs = introduction(view.rules), task, prompt(view, list_moves)
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "rules": view.rules.to_dict(),
        "prompt": "\n\n".join(paragraphs),
        "listed": list(map(str, listed_moves(view))) if list_moves else [],
        "losses": {
            str(unpack(move)): int(values.max() - value)
            for move, value in zip(moves.tolist(), values, strict=True)
        },
        "position": {
            "hands": list(map(format_cards, hands)),
            "table": format_cards(view.table),
            "builds": [
                {"cards": format_cards(build.cards), "value": build.value, "owner": build.owner}
                for build in view.builds
            ],
            "to_move": view.seat,
            "piles": list(map(format_cards, view.piles)),
            "sweeps": list(view.sweeps),
            "last_capturer": view.last_capturer,
        },
    }


def score_reply(puzzle: Mapping[str, Any], reply: str) -> float:
    """A reply's reward in a puzzle: 0 for a best move, and less by the points that another loses.

    A reply that names no legal move gets one point less than the worst move.
    """
    try:
        if puzzle["format"] != FORMAT:
            raise KeyError("format")
        if (version := puzzle["version"]) > FORMAT_VERSION:
            raise NeedsUpgrade(f"this puzzle has version {version}")
        game = Game.from_position(Rules.from_dict(puzzle["rules"]), **puzzle["position"])
        losses = dict(puzzle["losses"])
        listed = list(map(Move.parse, puzzle["listed"]))
    except (KeyError, TypeError) as error:
        raise CasinoError(f"this is no puzzle of casino puzzles: see its {error}") from None
    try:
        return 0.0 - losses[str(read_move(reply, game.view(game.to_move), listed))]  # type: ignore[no-any-return]
    except IllegalMove:
        return -1.0 - max(losses.values())  # type: ignore[no-any-return]
