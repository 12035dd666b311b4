"""How much of a result the cards gave: how much better a deal's hands were than others.

A deal's value comes from playing it out, and judging what is left by the value network. The real
hands, and others from the same cards, are valued by one and the same function. So the difference
has a mean of zero over the shuffle, whatever that function is and whoever really plays: it is a
control variate.
"""

import functools
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from casino_agents.baselines import CounterAgent
from casino_agents.networks import NetworkAgent, ProAgent, ShippedAgent
from casino_agents.registry import load
from casino_agents.search.value_network import require_value_network, value_network
from casino_agents.search.values import expected_points
from casino_env import CasinoError, Moves, Record, Rules, States
from casino_env.engine.packing import card_flags
from casino_env.players.agents import GreedyAgent
from casino_env.support.checks import Array

_PLAYOUTS = 4  # of the real hands: one for each pair of the two players' imitators
_PAIRS = 8  # of other hands, each played out both ways round
_TRUST = 0.9  # a point of luck in the playouts brings about so much in real play
_GAMES_AT_ONCE = 64
_QUICK_NAMES = ("greedy", "counter", "net", "pro")
_QUICK_AGENTS = (GreedyAgent, CounterAgent, ShippedAgent, ProAgent, NetworkAgent)


@functools.cache
def _usual_imitators() -> tuple[Any, Any]:
    return ShippedAgent(), CounterAgent()


def _imitators(player: Any) -> tuple[Any, Any]:
    """Who takes a player's part in the playouts, by turns. A quick agent takes its own."""
    return (player, player) if type(player) in _QUICK_AGENTS else _usual_imitators()


def measures_luck(rules: Rules) -> bool:
    return rules.players == 2 and value_network(rules) is not None


def check_luck(rules: Rules) -> None:
    """Refuse rules under which luck cannot be measured."""
    if rules.players != 2:
        raise CasinoError(f"cannot measure luck under {rules}: that is for two players")
    try:
        require_value_network(rules)
    except CasinoError as error:
        raise CasinoError(f"cannot measure luck, since {error}") from None


def measure_luck(
    states: States,
    plies: Iterable[Moves],
    rng: np.random.Generator,
    players: Sequence[Any] = (None, None),
    *,
    is_duplicate: bool = False,
) -> Array:
    """Seat 0's luck in points: games × the rounds played. It plays the ``plies`` in the ``states``.

    Each ply has a move for every game that goes on, so the games are dealt in step. ``players`` are
    the seats' agents, where known. In duplicate play they change seats in every other game.
    """
    rules = states.rules
    imitators = [*_imitators(players[0]), *_imitators(players[1])]
    shuffles, are_swapped = np.divmod(np.arange(len(states)), 2 if is_duplicate else 1)
    # If the two are imitated alike, the luck of a round's first deal cancels in duplicate play.
    first_ply = 1 if is_duplicate and imitators[:2] == imitators[2:] else 0
    round_length = (len(rules.deck) - rules.table_size) // 2 * 2
    lucks = []
    for ply, moves in enumerate(plies):
        played = ply % round_length
        if played == 0:
            lucks.append(np.zeros(len(states)))
        if played % (2 * rules.hand_size) == 0 and played >= first_ply:
            going = np.flatnonzero(moves.made)
            for games in np.split(going, range(_GAMES_AT_ONCE, len(going), _GAMES_AT_ONCE)):
                dealt = states[games]
                others = _other_hands(dealt, shuffles[games], rng)
                lucks[-1][games] += _deal_lucks(dealt, others, imitators, are_swapped[games])
        states.make(moves)
    return _TRUST * np.column_stack(lucks)


def _deal_lucks(states: States, others: Array, imitators: list[Any], are_swapped: Array) -> Array:
    """Seat 0's luck in each of some games, whose hands have just been dealt."""
    real = states.hands()[:, None].repeat(_PLAYOUTS, axis=1)
    hands = np.concatenate([real, others, others[:, :, ::-1]], axis=1)
    # Games × playouts × seats: who plays there, by its place among the imitators.
    seated = np.resize([[0, 2], [0, 3], [1, 2], [1, 3]], hands.shape)
    seated = np.where(are_swapped[:, None, None], seated[:, :, ::-1], seated)
    dealt = states.repeat(hands.shape[1]).with_hands(hands.reshape(-1, 2))
    leads = _played_out(dealt, imitators, seated.reshape(-1, 2)).reshape(len(states), -1)
    return np.asarray(leads[:, :_PLAYOUTS].mean(axis=1) - leads[:, _PLAYOUTS:].mean(axis=1))


def _other_hands(states: States, shuffles: Array, rng: np.random.Generator) -> Array:
    """Games × pairs × seats. Games with the same number in ``shuffles`` get the same hands.

    The cards are mixed only when they run out, so that each gets its turn.
    """
    hands = states.hands()
    unplayed = states._games.states["stock"] | hands.sum(axis=1)
    cards = np.nonzero(card_flags(unplayed))[1].reshape(len(states), -1)
    size = int(hands[0, 0]).bit_count()
    deals = cards.shape[1] // (2 * size)  # from one mixing
    _, shuffles = np.unique(shuffles, return_inverse=True)
    orders = rng.random((shuffles.max() + 1, math.ceil(_PAIRS / deals), cards.shape[1])).argsort()
    places = orders[shuffles, :, : 2 * size * deals].reshape(len(states), -1)
    dealt = np.take_along_axis(cards, places[:, : 2 * size * _PAIRS], axis=1)
    return np.asarray((1 << dealt.reshape(len(states), _PAIRS, 2, size)).sum(axis=3))


def _played_out(states: States, imitators: list[Any], seated: Array) -> Array:
    """Seat 0's expected lead in the round, once the deal is played."""
    finished = states.rounds_finished[0]
    seated = np.array([imitators.index(agent) for agent in imitators])[seated]
    with warnings.catch_warnings(action="ignore"):  # that a network learned other rules
        for _ in range(2 * int(states.hands()[0, 0]).bit_count() - 2):
            movers = seated[np.arange(len(states)), states.seat]
            for place in np.unique(movers):
                states.play(imitators[place], movers == place)
    states.play_out("greedy", until="deal")  # a last card leaves little choice
    has_ended = states.rounds_finished[0] > finished
    points = states.sheets.sum(axis=1) if has_ended else expected_points(states)
    return np.asarray(points[:, 0] - points[:, 1])


def luck_of(record: Record) -> list[float]:
    """The points that the cards added to seat 0's lead, in each finished round of a record."""
    check_luck(record.rules)
    game = record.game
    if not game.rounds:
        return []
    states = States.from_games(record.start(), max_rounds=len(game.rounds) + 1)
    plies = (Moves.of([move]) for move in game.history)
    rng = np.random.default_rng(list(map(int, record.decks[0])))
    names = record.agents or (None, None)
    players = [load(name, 0) if name in _QUICK_NAMES else None for name in names]
    lucks = measure_luck(states, plies, rng, players)
    return lucks[0, : len(game.rounds)].tolist()  # type: ignore[no-any-return]
