"""``master``: ``pro`` with a search and the exact ending."""

import functools
import math
from collections.abc import Callable

import numpy as np

from casino_agents.networks.agents import NetworkAgent
from casino_agents.networks.deals import DealNetwork
from casino_agents.networks.shipped import ProAgent, pro_name, pro_networks
from casino_agents.search.champion import ChampionAgent
from casino_agents.search.kernels.ending import solved_ending
from casino_agents.search.kernels.value_network import describe_deals
from casino_agents.search.kernels.values import POINTS_A_WIN
from casino_agents.search.match_chances import MOST_POINTS, MatchChances
from casino_agents.search.rival import Rival, drawn_worlds, possible_worlds
from casino_agents.search.searched_response import played_out
from casino_agents.search.searcher import (
    Searcher,
    against_winner,
    best_first,
    packed,
)
from casino_env import Moves, Rules, States, View
from casino_env.game import movers_view
from casino_env.support.checks import Array, integer

# These were measured in the games of `pro` against `champion`, `net` and `counter`. All are points.
_PLAYOUT_NOISE = 0.9  # the standard deviation of a move's value in one world, against its rivals'
_NETWORK_ERROR = 0.2  # that of the network's score, from the mean of many playouts
# The temperatures at which the network best explains those players' moves, and their shares.
_RIVALS_TEMPERATURES = {0.1: 0.85, 0.6: 0.15}

_PRIOR_WORLDS = (_PLAYOUT_NOISE / _NETWORK_ERROR) ** 2  # so many playouts are worth the network
_DOUBT = 1.8  # a move is dropped once it trails by so many standard errors
_SLIP = 1e-6  # the chance of a rival's move that nothing explains
_STAGES = 2
_MOST_MOVES = 6  # that are played out for a choice
_MOST_IMAGINED = 8192
_TIE_BREAK = 1e-4  # the share of a win that a point of margin adds, so that points settle ties
_DEFAULT_WORLDS = 100
_CHAMPIONS_WORLDS = 30  # for each of ours, so that its default goes with ours


class _Blurred(NetworkAgent):
    """A network as the model of another player, who does not quite share its opinions."""

    def _weights(self, observations: Array, masks: Array) -> Array:
        odds = super()._weights(observations, masks)
        found = np.zeros(masks.shape)
        legal = np.nonzero(odds)
        for temperature, share in _RIVALS_TEMPERATURES.items():
            blurred = odds[legal] ** (self.network.about["temperature"] / temperature)
            found[legal] += share * blurred / np.bincount(legal[0], blurred)[legal[0]]
        return found


@functools.lru_cache(maxsize=16)
def _match_chances(rules: Rules) -> MatchChances:
    return MatchChances(_network(rules).rounds, rules)


@functools.lru_cache(maxsize=16)
def _rival(rules: Rules) -> Rival:
    return Rival(_Blurred(_network(rules), sample=True, seed=0))


def _network(rules: Rules) -> DealNetwork:
    return pro_networks()[pro_name(rules) or ""]


def _standing(view: View) -> tuple[tuple[int, int], int]:
    """The leader's total and the other's, and the rounds that they come from."""
    return (view.scores[view.leader], view.scores[1 - view.leader]), view._number("finished")


def strongest(rules: Rules) -> str:
    """The spec of the best agent for some rules."""
    return "master" if pro_name(rules) else "champion"


class MasterAgent(Searcher):
    """Lets ``pro`` play its likeliest moves out against itself, in the hands that explain the deal.

    The result corrects the network's scores by a step of mirror descent, which is the longer the
    more playouts there were. ``worlds`` is the most for one move. It plays for the round's
    ``margin``, or to ``win`` the match. Under rules that have no ``pro`` it plays as ``champion``.
    """

    name = "master"

    def __init__(
        self, worlds: int = _DEFAULT_WORLDS, objective: str = "margin", seed: int | None = None
    ) -> None:
        budget = integer("worlds", worlds, 1, 10**6)
        self._champion = ChampionAgent(_CHAMPIONS_WORLDS * budget, objective, seed)
        super().__init__(budget, objective, seed)
        self._pro = ProAgent()
        self.sha256 = self._pro.sha256

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        self._champion.reseed(seed)

    def _stand_in(self, rules: Rules) -> str | None:
        if pro_name(rules):
            return None
        options = []
        if self._budget != _DEFAULT_WORLDS:
            options.append(f"worlds={_CHAMPIONS_WORLDS * self._budget}")
        if self._to_win:
            options.append("objective=win")
        return f"champion:{','.join(options)}" if options else "champion"

    def _rank(self, view: View, *, valued: bool) -> tuple[Array, Array, bool]:
        if pro_name(movers_view(view).rules):
            return super()._rank(view, valued=valued)
        return self._champion._rank(view, valued=valued)

    def _solve(self, view: View) -> tuple[Array, Array]:
        return solved_ending(view, False, self._payoffs(view) if self._to_win else None)

    def _payoffs(self, view: View) -> Array:
        """The mover's chance to win, by its points in this round and the other seat's."""
        chances = _match_chances(view.rules).by_points(*_standing(view))
        own, other = np.ogrid[:MOST_POINTS, :MOST_POINTS]
        if view.seat != view.leader:
            chances = 1 - chances.T
        return np.asarray(chances + _TIE_BREAK * (own - other))

    def _search(self, view: View, *, valued: bool) -> tuple[Array, Array]:
        moves, priors = self._priors(view)
        left = np.argsort(-priors, kind="stable")
        if not valued:
            left = left[priors[left] > -_DOUBT * _NETWORK_ERROR][:_MOST_MOVES]
            if len(left) == 1:
                return moves[left], priors[left]
        worlds, odds = self._worlds(view)
        worth = self._worth(view)
        totals = np.zeros(len(moves))
        played = 0
        dropped = []
        for stage in range(1, _STAGES + 1):
            count = math.ceil(self._budget / _STAGES)
            drawn, draws = drawn_worlds(odds, count, self._rng)
            margins = self._margins(view, worlds[drawn], moves[left])
            if not played:  # what a point is worth here
                point = np.mean((worth(margins + 0.5) - worth(margins - 0.5)) @ draws) / count
            totals[left] += worth(margins) @ draws
            played += count
            # The step: a mean of the playouts and of the network, which is put on their level.
            level = np.mean(totals[left] / played - point * priors[left])
            scores = (totals + _PRIOR_WORLDS * (level + point * priors)) / (played + _PRIOR_WORLDS)
            left = left[np.argsort(-scores[left], kind="stable")]
            error = point * _PLAYOUT_NOISE / np.sqrt(played + _PRIOR_WORLDS)
            close = np.count_nonzero(scores[left] >= scores[left[0]] - _DOUBT * error)
            left, out = np.split(left, [1 if stage == _STAGES else close])
            dropped.append((out, scores))
            if len(left) == 1:
                break
        return best_first(moves, against_winner(left[0], dropped))

    def _estimate(self, view: View, moves: Array, budget: int) -> tuple[Array, int]:
        """For moves that tie in a solved ending: the mean of their values against two rivals.

        Such a choice costs nothing against best play, so it may as well count on mistakes:
        ``pro``'s, and those of the simple player that ``champion`` plans against.
        """
        worlds, odds = self._worlds(view)
        drawn, draws = drawn_worlds(odds, budget, self._rng)
        against_pro = self._margins(view, worlds[drawn], moves) @ draws / budget
        planned = self._champion._estimate(view, moves, budget)[0]
        if self._to_win:
            planned *= POINTS_A_WIN
        return (against_pro + planned) / 2, budget

    def _priors(self, view: View) -> tuple[Array, Array]:
        """The menu's packed moves, and by how many points the network puts each behind its best."""
        network = _network(view.rules)
        encoding = self._pro._agent_for(view.rules)._encoding_for(view.rules)
        observation, mask = encoding.observe(view)
        moves = packed(encoding.menu(view))
        scores = network.legal_scores(observation[None], mask[None] != 0)
        return moves, network.about["temperature"] * (scores - scores.max()).astype(np.float64)

    def _worlds(self, view: View) -> tuple[States, Array]:
        """Games that look like a view, with the odds that the other seat would have played so."""
        return possible_worlds(
            view,
            _rival(view.rules),
            _SLIP,
            min(2 * self._budget, _MOST_IMAGINED),
            int(self._rng.integers(2**63)),
            actions="menu",
            history="deal",
        )

    def _margins(self, view: View, worlds: States, moves: Array) -> Array:
        """Moves × worlds: the mover's expected lead in the totals, once this round is over."""
        states = played_out(worlds, Moves(moves), self._pro, self._pro)
        if view.deck_size:
            held = describe_deals(states)[1]
            to_come = _network(view.rules).deal_values(states.observe()[0])
            leaders_lead = held[:, 0] - held[:, 1] + to_come
        else:
            leaders_lead = states.scores[:, view.leader] - states.scores[:, 1 - view.leader]
        movers_lead = leaders_lead if view.seat == view.leader else -leaders_lead
        return np.asarray(movers_lead).reshape(len(moves), -1)

    def _worth(self, view: View) -> Callable[[Array], Array]:
        """What the results of ``_margins`` are worth."""
        if not self._to_win:
            return lambda margins: margins
        totals, finished = _standing(view)
        sign = 1 if view.seat == view.leader else -1
        deals = max(math.ceil(view.deck_size / (2 * view.rules.hand_size)), 1)
        curve = _match_chances(view.rules).by_margin(totals, finished, deals)

        def worth(margins: Array) -> Array:
            of_round = sign * margins - (totals[0] - totals[1])
            chances = np.interp(of_round, *curve) + _TIE_BREAK * of_round
            return np.asarray(chances if sign > 0 else 1 - chances)

        return worth
