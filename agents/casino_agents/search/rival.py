"""A model of the other seats: an agent that is asked what it would do in many games at once."""

import functools
from typing import Any

import numpy as np

from casino_agents.agent import ObservingAgent, sampling
from casino_agents.networks import ShippedAgent
from casino_env import Moves, Options, Rules, States
from casino_env.cards import DECK
from casino_env.engine.packing import card_flags
from casino_env.players.agents import GreedyAgent, RandomAgent
from casino_env.players.asking import is_recurrent
from casino_env.support.checks import Array

# A look-alike's chances are a mix of the agent's, raised to these powers. The shares are those by
# which `pro` best explained the moves of `champion`, `net` and `counter`.
_BLURS = {1 / 2: 0.85, 1 / 12: 0.15}
SURE_SLIP = 0.03
"""The chance of each other move, where an agent that only resembles the player names just one."""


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

    def hand_keys(self, states: States) -> Array:
        """A key for the mover's hand in each game. The agent plays hands with equal keys alike."""
        return states.hands()[:, states.seat[0]]

    def likelihoods(self, states: States, codes: Array) -> Array:
        """In each game, the chance of its packed move. It is never 0, so that some world fits."""
        games, moves, chances = self.options(states)
        return np.bincount(games, chances * (moves.codes == codes[games])) + 1e-12


class Lookalike(Rival):
    """An agent as the model of another player, who does not quite share its opinions.

    ``others`` are further agents. A move's likelihood is the mean over all the agents, so that no
    hand is ruled out by the habits of one. ``options`` asks only the first.
    """

    def __init__(self, agent: Any, *others: Any) -> None:
        super().__init__(sampling(agent))
        self._others = list(map(Lookalike, others))
        self._ignores_suits = all(isinstance(each, ShippedAgent) for each in (agent, *others))

    def hand_keys(self, states: States) -> Array:
        hands = super().hand_keys(states)
        if not self._ignores_suits:
            return hands
        return np.asarray(card_flags(hands) @ _card_keys(states.rules))

    def options(self, states: States) -> Options:
        games, moves, chances = super().options(states)
        blurred = np.zeros(len(chances))
        for power, share in _BLURS.items():
            odds = chances**power
            blurred += share * odds / np.bincount(games, odds)[games]
        return Options(games, moves, blurred)

    def likelihoods(self, states: States, codes: Array) -> Array:
        games, moves, chances = self.options(states)
        slips = np.where(np.bincount(games) == 1, SURE_SLIP, 1e-6)
        own = np.bincount(games, chances * (moves.codes == codes[games])) + slips
        others = (other.likelihoods(states, codes) for other in self._others)
        return np.asarray(np.mean([own, *others], axis=0))


@functools.lru_cache(maxsize=256)
def _card_keys(rules: Rules) -> Array:
    """A power of two for each card. Cards that the rules do not tell apart get the same one.

    ``net`` and ``pro`` see no more of a card than the rules do. The powers are so far apart that
    a hand's sum tells how many it holds of each kind.
    """
    by_card = rules.hand_values, rules.table_values, rules.second_values, rules.card_points
    kinds = [
        (
            card.rank,
            card.suit if rules.primiera_points or card.suit == rules.majority_suit else "",
            card in rules.sweepers,
            *(numbers[card] for numbers in by_card),
        )
        for card in DECK
    ]
    return np.array([1 << sorted(kinds).index(kind) for kind in kinds])
