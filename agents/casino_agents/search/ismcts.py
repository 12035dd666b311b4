"""``ismcts``: OpenSpiel's information-set Monte Carlo tree search, as an agent.

The method is from Cowling, Powley and Whitehouse, "Information set Monte Carlo tree search", 2012.
"""

from typing import Any

import numpy as np

from casino_env import Move, States, View
from casino_env.envs.open_spiel import CasinoState, state_from_game
from casino_env.game import movers_view
from casino_env.players.agents import generator
from casino_env.support.checks import integer

_EXPLORATION = 4.0  # in points, near the spread of a round's margin


class _GreedyRollout:
    """The bot's evaluator: the margins when ``greedy`` plays the round out in every seat."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def prior(self, state: CasinoState) -> list[tuple[int, float]]:
        actions = state.legal_actions()
        return [(action, 1 / len(actions)) for action in actions]

    def evaluate(self, state: CasinoState) -> list[float]:
        while state.steps:  # the bot asks only where a seat is to act, but that may be in a move
            state = state.child(self._rng.choice(state.legal_actions()))
        while state.is_chance_node():
            cards, chances = zip(*state.chance_outcomes(), strict=True)
            state = state.child(self._rng.choice(cards, p=chances))
        game = state.to_game(self._rng)
        if not game.is_over:
            states = States.from_games(game)
            states.play_out("greedy", until="round")
            game = states.game(0)
        return state._node.margins(game)


class IsmctsAgent:
    """Searches for the best margin in this round, with ``simulations`` for each step of a move."""

    name = "ismcts"
    deterministic = False
    remembers = "deal"

    def __init__(self, simulations: int = 100, seed: int | None = None) -> None:
        # The bot spends its first simulation on the root alone.
        self.simulations = integer("simulations", simulations, 2)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Begin a new random stream."""
        self._rng = generator(seed)

    def _bot(self, game: Any) -> Any:
        from open_spiel.python.algorithms.ismcts import ISMCTSBot

        stream = np.random.RandomState(self._rng.integers(2**32))
        evaluator = _GreedyRollout(self._rng)
        bot = ISMCTSBot(game, evaluator, _EXPLORATION, self.simulations, random_state=stream)
        # Left to itself, the bot resamples from an unseeded stream.
        bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, self._rng.random))
        return bot

    def choose(self, view: View) -> Move:
        """The move to make, in a view of the seat to move."""
        movers_view(view)
        state = state_from_game(view.sample_game(self._rng))
        bot = self._bot(state.get_game())
        while not state.moves:
            state.apply_action(int(bot.step(state)))
        return state.moves[0]
