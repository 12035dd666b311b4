"""The known agent that a best response plays against, and the hands that it may hold."""

import math
from typing import Any

import numpy as np

from casino_agents.agent import ObservingAgent
from casino_agents.networks import ShippedAgent
from casino_env import CasinoError, Moves, Options, States, View
from casino_env.players.agents import GreedyAgent, RandomAgent
from casino_env.players.asking import is_recurrent
from casino_env.support.checks import Array


class Rival:
    """An agent, and what its play may depend on."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        self.questions = 0
        """In how many positions it has been asked for its move."""
        self.is_recurrent = is_recurrent(agent)
        self.forgets_deals = getattr(agent, "remembers", None) == "deal" and not self.is_recurrent
        """Whether a position between deals is played alike, however it came about."""
        self.ignores_order = type(agent) in (GreedyAgent, RandomAgent, ShippedAgent) or (
            isinstance(agent, ObservingAgent)
            and type(agent).choose is ObservingAgent.choose
            and not (agent.encoding.history or self.is_recurrent)
        )
        """Whether that holds within a deal too."""

    def options(self, states: States) -> Options:
        """The moves that it may make in each of some games in step."""
        hand = int(states.hands()[0, states.seat[0]])
        if hand.bit_count() > 1:
            return self._ask(states)
        # A last card often has one legal move, and then there is no need to ask.
        legal = states.options()
        is_forced = legal.chances == 1
        open_games = np.unique(legal.games[~is_forced])
        if not len(open_games):
            return legal
        asked = self._ask(states[open_games])
        games = np.concatenate([legal.games[is_forced], open_games[asked.games]])
        codes = np.concatenate([legal.moves.codes[is_forced], asked.moves.codes])
        chances = np.concatenate([legal.chances[is_forced], asked.chances])
        order = np.argsort(games, kind="stable")
        return Options(games[order], Moves(codes[order]), chances[order])

    def _ask(self, states: States) -> Options:
        self.questions += len(states)
        return states.options(self.agent)


def possible_worlds(
    view: View, rival: Rival, slip: float, most: float = math.inf, seed: int = 0, **arguments: Any
) -> tuple[States, Array]:
    """Games of one round that look like a view, and their odds. Beyond ``most``, they are drawn.

    ``slip`` is added to the chance of each of the rival's moves, so that some world always fits.
    Any ``arguments`` are those of ``States``.
    """
    arguments |= {"seed": seed, "max_rounds": 1}
    if _ways_to_deal(view) <= most:
        worlds, _ = States.from_views(view, **arguments).every_deal(keep_mover=True)
    else:
        worlds = States.from_views(view, copies=int(most), **arguments)
    equally_likely = (worlds, np.ones(len(worlds)))
    plies = sum(map(len, view.played))
    if rival.is_recurrent:  # its memory must be made again, from the start of the round
        plies = len(worlds.game(0).history)
    elif not plies or len(worlds) == 1:
        return equally_likely
    try:
        states = worlds.rewound("round" if rival.is_recurrent else "deal")
    except CasinoError:  # the game began from a described position, and has no past to learn from
        return equally_likely
    odds = np.ones(len(worlds))
    for move in view.history[len(view.history) - plies :]:
        moves = Moves.of([move])[np.zeros(len(states), np.int64)]
        allowed = states.allows(moves)
        if not allowed.any():
            return equally_likely
        if not allowed.all():
            states = states[allowed]
            odds = odds[allowed]
            moves = moves[allowed]
        is_rivals = states.seat[0] != view.seat
        if is_rivals:
            options = rival.options(states)
            is_made = options.moves.codes == moves.codes[0]
            odds *= np.bincount(options.games, options.chances * is_made) + slip
            odds /= odds.max()
        states.make(moves, shown_to=rival.agent if is_rivals and rival.is_recurrent else None)
    return states, odds


def drawn_worlds(odds: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Systematic resampling: the worlds that ``count`` draws hit, and how often each was hit."""
    order = rng.permutation(len(odds))
    reached = np.cumsum(odds[order]) * (count / odds.sum()) + rng.random()
    draws = np.diff(np.floor(reached), prepend=0)
    return order[draws > 0], draws[draws > 0]


def _ways_to_deal(view: View) -> int:
    """In how many ways the other seats' hands can be dealt from the unseen cards."""
    sizes = [size for seat, size in enumerate(view.hand_sizes) if seat != view.seat]
    unseen = view.deck_size + sum(sizes)
    ways = 1
    for size in sizes:
        ways *= math.comb(unseen, size)
        unseen -= size
    return ways
