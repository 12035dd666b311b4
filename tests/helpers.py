"""Cases, random rules and positions, and ways to play that several test files share."""

import contextlib
import copy
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import casino_env
from casino_env import CasinoError, Game, Rules
from tests import reference

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
needs_numpy_2 = pytest.mark.skipif(
    np.__version__.startswith("1."), reason="the sample holds pickles that numpy 2 wrote"
)


def read_cases(name):
    lines = (ROOT / "tests" / "cases" / name).read_text().splitlines()
    return [json.loads(line) for line in lines]


POSITIONS = read_cases("positions.jsonl") + read_cases("family-positions.jsonl")
MATCHES = read_cases("matches.jsonl") + read_cases("family-matches.jsonl")
FAMILY = (
    "scopa", "scopone", "scopone_scientifico", "escoba", "pasur", "royal", "laisto", "spade",
)  # fmt: skip
FAMILY_SEEDS = range(1000, 1014)  # each of its presets, and then mixes


def case_id(case):
    return case["id"]


def case_game(case, **given):
    position = (case[name] for name in ("hands", "table", "builds", "to_move"))
    return Game.from_position(Rules.from_dict(case["rules"]), *position, **given)


def random_switches(seed):
    """A preset and switches. Consecutive seeds go through every preset and number of players.

    From 1,000 on, as in `FAMILY_SEEDS`, they are those of the wider family.
    """
    if seed >= 1000:
        return family_switches(seed - 1000)
    rng = random.Random(seed)
    preset = ("classic", "finnish", "standard", "classic", "mini")[seed % 5]
    switches = {"preset": preset, "players": 2 + seed % 3}
    choices = {
        "target": [1, 7, 12, 25], "rounds": [1, 2, 3], "free_trail": [False],
        "ties": ["carry", "void"], "sweep_points": [0, 2], "sweep_limit": [None, 0, 5],
        "final_deal_sweeps": [True, False], "sweep_cancel": ["one", "all", "never"],
        "leftover_points": [0, 2], "building": [False], "build_duty": [False],
        "face_capture": ["any", "one"], "teams": [False, switches["players"] == 4],
    }  # fmt: skip
    return switches | {name: rng.choice(of) for name, of in choices.items() if rng.random() < 0.25}


def family_switches(seed):
    """A preset of the wider family, and a random mix of all switches that makes a game."""
    rng, preset = random.Random(seed), (*FAMILY, "royal", "classic", "finnish")[seed % 11]
    cards = reference.PRESETS[preset]["deck"]
    while True:
        low = reference.CARDS[:24]
        choices = {
            "players": [2, 3, 4], "hand_size": [1, 2, 3, 5, 6], "table_size": [0, 1, 3, 6],
            "deck": [rng.sample(cards, rng.randint(12, 30)), cards[:20] + cards[-8:]],
            "capture": ["any", "full", "one", "match_first", "fewest"],
            "must_capture": [True, False],
            "second_values": [
                {"A": 11}, {"A": 2, "3": 6, "2": 1},
                {card: rng.randint(1, 10) for card in rng.sample(low, 12)},
            ],
            "sweepers": [[], ["KS"], ["QS", "QH", "QD", "QC", "JH"]], "building": [False],
            "table_limits": [{}, {"A": 0, "2": 1}], "dealer_sweep": [None, 1, 3, 15],
            "last_play_sweeps": [True, False], "majority_suit": list("SHDC"),
            "primiera_points": [0, 2], "lowest_wins": [True, False],
            "card_points": [{"7": 1, "3C": 5}], "most_cards_points": [0, 2],
            "most_sevens_points": [0, 1, 3],
        }  # fmt: skip
        share = 0.3 * (seed >= len(FAMILY))
        mixed = {name: rng.choice(of) for name, of in choices.items() if rng.random() < share}
        older = random_switches(rng.randrange(1000)) if share else {}
        switches = older | {"rounds": rng.randint(1, 3)} | mixed | {"preset": preset}
        with contextlib.suppress(CasinoError):
            Rules.from_dict(switches)
            return switches


def lively_move(game, rng):
    """A random move that favours builds and keeps the table small."""
    moves = list(game.legal_moves())
    builds = [move for move in moves if move.verb == "builds"]
    if len(game.table) + len(game.builds) > 6:
        return max(moves, key=lambda move: len(move.table_cards))
    return rng.choice(builds if builds and rng.random() < 0.6 else moves)


def positions_in_play(seed, every=1):
    """Copies of a game as it is played under random rules."""
    rng = random.Random(seed)
    game = Game(Rules.from_dict(random_switches(seed)), seed=seed)
    while not game.is_over and len(game.rounds) < 2:
        if rng.randrange(every) == 0:
            yield game.copy()
        game.play(lively_move(game, rng))


def dense_position(seed, most_loose=8, family=False):
    """Low cards and several builds, as play seldom gives: (the game, the reference's match)."""
    rng = random.Random(seed)
    switches = {
        "preset": "finnish" if seed % 4 == 0 else "classic",
        "build_duty": rng.random() < 0.75,
        "free_trail": rng.random() < 0.6,
    }
    if family:
        seating = {"players": 2, "teams": False, "hand_size": 4, "deck": reference.CARDS}
        switches = family_switches(seed) | seating | {"dealer_sweep": None, "table_limits": {}}
    match = reference.Match([reference.CARDS], **switches)
    pool = reference.CARDS[: 4 * rng.choice([6, 8, 10, 13])]
    if family and len(pool) < 40:
        pool += reference.CARDS[-10:]
    rng.shuffle(pool)
    match.hands = [[pool.pop() for _ in range(4)] for _ in range(2)]
    match.deck, match.builds = [], []
    for _ in range(rng.choice([0, 30, 100]) * match.rules["building"]):
        owner, cards = rng.randrange(2), tuple(rng.sample(pool, rng.choice([2, 2, 3])))
        values = sorted(match.values(rng.choice(match.hands[owner]))) or [None]
        value, owned = (
            values[len(cards) % len(values)],
            {b[1] for b in match.builds if b[2] == owner},
        )
        is_backed = value and match.backs(match.hands[owner], owned | {value})
        if is_backed and match.grouped(cards, value) and len(match.builds) < 3:
            match.builds.append((cards, value, owner))
            pool = [card for card in pool if card not in cards]
    match.loose = pool[: rng.randint(0, most_loose)]
    builds = [dict(zip(("cards", "value", "owner"), b, strict=True)) for b in match.builds]
    return Game.from_position(Rules.from_dict(switches), match.hands, match.loose, builds), match


def crowded_game(preset):
    """Forty cards on the table."""
    hands = (
        ["TD 9S 8H 2S", "KS QS JS AC"] if preset == "finnish" else ["TD 9S 2H AC", "KS QS JS JH"]
    )
    rest = [card for card in reference.CARDS if card not in " ".join(hands)]
    return Game.from_position(preset, hands, rest[:40])


def reshuffled(game, seat, rng):
    """The game with what a seat cannot see dealt again, without the help of `sample_game`."""
    other = game.copy()
    seats = [s for s in range(game.rules.players) if s != seat]
    unseen = [*game.deck, *(card for s in seats for card in game.hands[s])]
    rng.shuffle(unseen)
    for s in seats:
        hand = [unseen.pop() for _ in game.hands[s]]
        other._states["hands"][0, s] = sum(1 << card for card in hand)
    other._states["stock"] = sum(1 << card for card in unseen)
    other._states["deck"] = unseen + [0] * (52 - len(unseen))
    other._states["dealt"], other._states["seed"] = 0, rng.getrandbits(62)
    return other


def env_at(game, **arguments):
    env = casino_env.env(game.rules, **{"illegal": "raise"} | arguments)
    env.reset(seed=0, options={"game": game})
    return env


def legal_actions(env):
    return np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist()


def fork(env):
    """A quick copy of an AEC environment, which shares its spaces."""
    shared = (env.observation_spaces, env.action_spaces, env.state_space, env._settings)
    return copy.deepcopy(env, {id(part): part for part in (*shared, env.rules)})


def play_out(env, rng, limit=10**9):
    """Play at random. Gives each step's agent, observation, mask, reward and flags."""
    trace = []
    for agent in env.agent_iter(limit):
        seen, reward, terminated, truncated, _ = env.last()
        arrays = seen["observation"].tobytes(), seen["action_mask"].tobytes()
        trace.append((agent, *arrays, reward, terminated, truncated))
        legal = np.flatnonzero(seen["action_mask"]).tolist()
        env.step(None if terminated or truncated else legal[int(rng.random() * len(legal))])
    return trace


def run_python(*arguments, env=(), cwd=ROOT):
    """Run a new interpreter to its end."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | dict(env)
    return subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)


def recurrent_move(agent, game, memories):
    """A recurrent agent's move, through an AEC environment. ``memories`` has its state by seat."""
    env = env_at(game, actions=agent.encoding.actions, history=agent.encoding.history)
    seat = game.to_move
    memories.setdefault(seat, agent.initial_state(1))
    while len(env.unwrapped.game.history) == len(game.history):
        seen = env.observe(env.agent_selection)
        actions, memories[seat] = agent.act_with_state(
            seen["observation"][None], seen["action_mask"][None], memories[seat]
        )
        env.step(int(actions[0]))
    return env.unwrapped.game.history[-1]
