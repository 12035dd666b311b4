"""The slowest single calls on the most crowded tables that a search can find."""

import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import casino_agents
import casino_env
from casino_env import Game, Move

TABLES = 600


def tables(rules: str) -> Iterator[Game]:
    """Tables of 12 to 47 cards: the lowest cards, which have most groups, or any."""
    rng = random.Random(0)
    for number in range(TABLES):
        size = rng.choice([12, 12, 13, 16, 24, 32, 40, 40, 47])
        high = ["TD", "2S", "AS", "AH"] if rules == "finnish" else ["TD", "9S", "AS", "2H"]
        hand = casino_env.parse_cards(high) if number % 3 else rng.sample(range(40), 4)
        rest = [card for card in range(52) if card not in hand]
        if number % 2:
            rng.shuffle(rest)
        if size == 47:  # the last cards of a round in which everybody trailed
            yield Game.from_position(rules, [hand[:2], rest[-2:]], rest[:-2] + list(hand[2:]))
        else:
            yield Game.from_position(rules, [hand, rest[-4:]], rest[:size])


def _seconds(call: Callable[..., Any], prepare: Callable[[], Any] = lambda: None) -> float:
    """The best of three, so that a pause of the machine is not taken for the worst case."""
    times = []
    for _ in range(3):
        prepare()
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def _slowest_step(env: Any, game: Game, rng: random.Random) -> float:
    """Over opening the turn, and each step of a random move, with the observation that follows."""

    def replay(actions: list[int]) -> None:
        env.reset(options={"game": game})
        for action in actions:
            env.step(action)

    def step(action: int) -> None:
        env.step(action)
        env.last()

    slowest = _seconds(lambda: (replay([]), env.last()))
    taken = []
    while not env.game.history:
        action = rng.choice(env.last()[0]["action_mask"].nonzero()[0].tolist())
        slowest = max(slowest, _seconds(partial(step, action), partial(replay, taken)))
        taken.append(action)
    return slowest


def _hard_captures(game: Game, rng: random.Random) -> Iterator[Move]:
    """Large sets whose total is right, so that only a search can judge them."""
    values = game.rules.table_values
    for card in game.hands[0]:
        value = game.rules.hand_values[card]
        cards = [other for other in game.table if 0 < values[other] <= value]
        for _ in range(40 if cards else 0):
            chosen = rng.sample(cards, rng.randint(len(cards) // 2 + 1, len(cards)))
            if sum(values[other] for other in chosen) % value == 0:
                yield Move(card, "takes", None, chosen)


def slowest(rules: str) -> dict[str, float]:
    """The seconds of the slowest call of each kind."""
    rng = random.Random(0)
    worst = {}
    envs = {name: casino_env.env(rules, actions=name) for name in ("steps", "menu")}
    agents = {name: casino_agents.load(name, 0) for name in ("random", "greedy", "counter")}
    for game in tables(rules):
        found = {f"A step in `{name}`": _slowest_step(env, game, rng) for name, env in envs.items()}
        for name, agent in agents.items():
            found[f"A move by `{name}`"] = _seconds(partial(agent.choose, game.view(0)))
        judged = (_seconds(partial(game.is_legal, move)) for move in _hard_captures(game, rng))
        found["`is_legal`"] = max(judged, default=0.0)
        worst = {name: max(seconds, worst.get(name, 0.0)) for name, seconds in found.items()}
    return worst
