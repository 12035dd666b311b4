"""``champion``: the shipped network and a search together."""

import numpy as np

from casino_agents.networks import ShippedAgent
from casino_agents.search.kernels.beliefs import imagine_hands
from casino_agents.search.kernels.plans import WORLD, plan_moves
from casino_agents.search.kernels.playouts import ROOMY
from casino_agents.search.kernels.value_network import deal_values, value_network_weights
from casino_agents.search.kernels.values import POINTS_A_WIN
from casino_agents.search.searcher import Searcher, best_first, packed
from casino_env import States, View
from casino_env.engine.entries.state_calls import give_hands
from casino_env.support.checks import Array, integer

# The budget is counted in moves of a playout.
_MOVES_A_WORLD = 40  # what one of `worlds` buys: five playouts of a deal of eight cards
_NETWORK_COST = 250  # a move by the network takes about as long as so many of those
_LEAST_COST = 100  # a world is taken to cost at least this to plan in

# These were set by hand, and are fixed for good, like all of this agent's play.
_LEAST_ODDS = 1e-6  # a move less likely than this, against the network's favourite, is not searched
_PRIOR = 0.008  # the bonus, in points, for each unit of a move's log-probability
_NEAR = 0.03  # a move that plans within so many points of the favourite is its rival
_RIVALS = 3  # the most rivals that the network plays out
_IMAGINED = 4  # so many deals are drawn for each that is kept
_PILOT = 4  # so many worlds are planned in first, to learn what one costs
_MOST_WORLDS = 8192


class ChampionAgent(Searcher):
    """Plans the rest of the deal against the hands that best explain the other seats' moves.

    The network proposes the moves, plays out the best, and judges what the deal leaves. ``worlds``
    sets the budget: about the work of playing five moves out in so many deals. It plays for the
    round's ``margin``, or to ``win`` the match.
    """

    name = "champion"

    def __init__(
        self, worlds: int = 3000, objective: str = "margin", seed: int | None = None
    ) -> None:
        super().__init__(_MOVES_A_WORLD * integer("worlds", worlds, 1, 10**8), objective, seed)
        self._net = ShippedAgent()
        self.sha256 = self._net.sha256

    def _search(self, view: View, *, valued: bool) -> tuple[Array, Array]:
        menu, odds = self._net._agent_for(view.rules)._menu_odds(view)
        kept = np.flatnonzero(valued | (odds >= _LEAST_ODDS))
        moves = packed(menu)[kept]
        point = 1 / POINTS_A_WIN if self._to_win else 1.0
        bonuses = _PRIOR * point * np.log(np.maximum(odds[kept], _LEAST_ODDS), dtype=np.float64)
        if len(moves) == 1 and not valued:
            return moves, bonuses
        values = self._halve(view, moves, bonuses)
        favourite = bonuses.argmax()
        # A plan counts on simple answers. Where it rivals the network's favourite, the network
        # plays the moves out against itself, and the two opinions count alike.
        near = values[favourite] - _NEAR * point
        order = np.argsort(-values, kind="stable")
        rivals = order[(values[order] > near) & (order != favourite)][:_RIVALS]
        if len(rivals) and len(view.table) <= ROOMY:
            played = self._play_out(view, kept[[favourite, *rivals]])
            by_network = values[favourite] + played[1:] - played[0] + bonuses[rivals]
            agreed = (values[rivals] + by_network) / 2
            planned = values[favourite]
            values = np.minimum(values, near)
            values[favourite] = planned
            values[rivals] = agreed
        return best_first(moves, values)

    def _value_weights(self, view: View) -> Array:
        return value_network_weights(self._net.network_for(view.rules))

    def _play_out(self, view: View, actions: Array) -> Array:
        """The value of each of some menu actions, if the network plays the rest of the deal."""
        plies = sum(view.hand_sizes)
        net = self._net._agent_for(view.rules)
        worlds = self._worlds(view, max(self._budget // (_NETWORK_COST * max(plies, 8)), _PILOT))
        menu = net._encoding_for(view.rules)
        states = States.from_views(
            view,
            copies=len(actions) * len(worlds),
            seed=0,
            actions="menu",
            menu_size=menu.menu_size,
            lookahead=menu.lookahead,
        )
        give_hands(states._games.states, np.tile(worlds["hands"], (len(actions), 1)))
        states.step(actions.repeat(len(worlds)))
        for _ in range(plies - 1):
            states.step(net._act(*states.observe()))
        values = deal_values(states, view, self._value_weights(view), self._to_win)
        return np.asarray(values.reshape(len(actions), -1) @ worlds["weight"])

    def _estimate(self, view: View, moves: Array, budget: int) -> tuple[Array, int]:
        weights = self._value_weights(view)
        values = np.empty(len(moves))

        def plan(count: int) -> int:
            worlds = self._worlds(view, count)
            return plan_moves(
                view._rule_tables, view._states, weights, worlds, moves, values, self._to_win
            )

        # What a world costs depends on the table and the hand, so a few are tried first.
        world_cost = max(plan(_PILOT) // _PILOT, _LEAST_COST)
        count = min(budget // world_cost, _MOST_WORLDS)
        if count > _PILOT:
            plan(count)
        return values, max(count, _PILOT)

    def _worlds(self, view: View, count: int) -> Array:
        """So many draws from the likely hands. Those drawn twice appear once, and weigh more."""
        hands = np.zeros((_IMAGINED * count, *WORLD["hands"].shape), np.int64)
        odds = np.ones(len(hands))
        moves = view._past.moves
        deal_start = max(len(moves) - sum(map(len, view.played)), 0)
        this_deal = np.array(moves[deal_start:], np.int64)
        seed = int(self._rng.integers(2**63))
        imagine_hands(view._rule_tables, view._states, this_deal, seed, hands, odds)
        # Systematic resampling: evenly spaced draws from the running sum.
        reached = np.cumsum(odds) * (count / odds.sum()) + self._rng.random()
        draws = np.diff(np.floor(reached), prepend=0)
        kept = np.flatnonzero(draws)
        worlds = np.zeros(len(kept), WORLD)
        worlds["hands"] = hands[kept]
        worlds["weight"] = draws[kept] / draws.sum()
        return worlds
