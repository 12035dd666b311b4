"""``Search``: a policy's moves, played out in the worlds that a belief gives, judged by a value."""

import hashlib
import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from casino_agents.agent import sampling
from casino_agents.blas import one_blas_thread
from casino_agents.registry import load, stand_in, trained_rules
from casino_agents.search.endings import (
    NETWORK_WORTH,
    TIE_BREAK,
    corrections,
    is_ending,
    is_ending_near,
    solved_moves,
)
from casino_agents.search.kernels.ending import ROOMY
from casino_agents.search.kernels.labels import label
from casino_agents.search.match_chances import match_chances
from casino_agents.search.rival import SURE_SLIP, Lookalike, Rival
from casino_agents.search.stages import Playouts, staged_values
from casino_agents.search.value_network import shipped_hash, value_network
from casino_agents.search.values import OBJECTIVES, expected_points, margins
from casino_agents.search.worlds import Belief, drawn_worlds, given_away
from casino_env import CasinoError, Encoding, Move, Moves, Rules, States, View
from casino_env.engine.packing import pack, unpack
from casino_env.game import movers_view
from casino_env.players.agents import GreedyAgent, generator
from casino_env.players.asking import check_agent, is_agent, is_recurrent, odds_all
from casino_env.players.views import Views
from casino_env.support.checks import Array, as_array, fraction, integer, one_of, shown

_CANDIDATES = Encoding(Rules(), "menu", menu_size=64)
_GREEDY = GreedyAgent()
_MOST_WORLDS = 100_000
_LEAST_ODDS = 1e-5  # no move counts as less likely than this, against the policy's favourite
_MOST_MOVES = 10  # that are tried for a choice, if the policy ranks them
_IMAGINED = 2  # so many worlds are weighed for each that is played in
_WORLDS_A_SPLIT = 10  # worlds of the budget for each deal of the last cards that is solved ahead
_CLOSE = 0.25  # points. The value network is seldom so wrong about the gap between two moves
_SCRATCH_BYTES = 30 << 20  # just under the largest array whose size glibc adapts to


class MoveValues(dict[Move, float]):
    """Moves and their values, best first."""

    exact = False
    """Whether the values come from solving the rest of the round, and so are no estimates."""


class Search:
    """Improves on a ``policy``, an agent or a spec, by playing its moves out.

    Each is tried in up to ``worlds`` guesses at the hidden hands. The policy plays on to the deal's
    end, with ``opponent`` in the other seats if one is given. A list of opponents share the worlds
    out, so that no plan leans on the quirks of one. With two players, the final deal is solved. The
    ``objective`` is the round's ``margin``, or to ``win`` the match.

    ``belief`` weighs the guesses. It is an agent or a spec that resembles the other players, by
    default all the opponents together; or ``"uniform"``; or a function of a view, a count and a
    seed that gives worlds and weights, as ``beliefs`` does. ``value`` judges what a deal leaves. It
    is a function like ``deal_values``, in the objective's unit, and by default that one.

    With ``secrecy``, from 0 to 1, ``choose`` prefers a move that tells less about its hand to a
    player who shares its belief. About 0.03 pays against such a player, and costs a little against
    one who does not read hands. ``move_values`` is the same with it or without.

    ``seed`` begins its random stream, and ``allow_pickle`` is as in ``load``.
    """

    deterministic = False

    def __init__(
        self,
        policy: Any = "net",
        *,
        worlds: int = 100,
        belief: Any = None,
        value: Callable[[States], Any] | None = None,
        opponent: Any = None,
        secrecy: float = 0.0,
        objective: str = "margin",
        seed: int | None = None,
        allow_pickle: bool = False,
    ) -> None:
        self._worlds = integer("worlds", worlds, 1, _MOST_WORLDS)
        self._to_win = one_of("objective", objective, OBJECTIVES) == "win"
        self.value_unit = "win chance" if self._to_win else "points"
        if not (value is None or callable(value)):
            raise CasinoError(f"value must be a function of States, not {shown(value)}")
        self._value = value
        self._secrecy = fraction("secrecy", secrecy)
        self._is_plain = belief is None and value is None and opponent is None and not secrecy
        self._policy = _agent(policy, allow_pickle)
        if isinstance(self._policy, Search):
            raise CasinoError("this policy searches already: give it more worlds instead")
        given = opponent if isinstance(opponent, list | tuple) else [opponent]
        if not given:
            raise CasinoError("opponent is an empty list: leave it out, or name an agent")
        self._opponents = [
            self._policy if each is None else _agent(each, allow_pickle) for each in given
        ]
        self._proposer = sampling(self._policy)
        self._belief: Rival | Callable[..., Any] | None = Lookalike(*self._opponents)
        if callable(belief) and not is_agent(belief):
            self._belief = belief
        elif belief is not None:
            self._belief = None if belief == "uniform" else Lookalike(_agent(belief, allow_pickle))
        self._agents = [self._policy, *self._opponents]
        for agent in self._agents:
            if is_recurrent(agent) and agent is not getattr(self._belief, "agent", None):
                raise CasinoError(
                    "a recurrent agent's memory is made again while the hands are weighed, so it"
                    " must be the belief too"
                )
        if isinstance(self._belief, Rival):
            self._agents.append(self._belief.agent)
        if secrecy and (not isinstance(self._belief, Rival) or self._belief.is_recurrent):
            raise CasinoError("secrecy needs a belief that is an agent, and not a recurrent one")
        self.trained_rules = trained_rules(self._policy)
        self.remembers = "deal" if all(Rival(a).forgets_deals for a in self._agents) else "round"
        hashes = [getattr(agent, "sha256", None) or "" for agent in self._agents]
        self.sha256 = hashlib.sha256("".join([*hashes, shipped_hash()]).encode()).hexdigest()
        self.reseed(seed)
        # Once glibc has freed so large an array, it reuses the memory of smaller ones instead of
        # asking the system for it again at each stage. That saves a tenth of a large search's time.
        np.empty(_SCRATCH_BYTES, np.uint8)

    def reseed(self, seed: int | None) -> None:
        """Begin a new random stream, and give its agents theirs."""
        self._rng = generator(seed)
        for agent, stream in zip(self._agents, self._rng.spawn(len(self._agents)), strict=True):
            if hasattr(agent, "reseed"):
                agent.reseed(int(stream.integers(2**63)))

    def _seed(self) -> int:
        return int(self._rng.integers(2**63))

    def _stand_in(self, rules: Rules) -> str | None:
        spec = stand_in(self._policy, rules) if self._is_plain else None
        return spec and f"{spec}{',' if ':' in spec else ':'}{self._options('search')}"

    def _options(self, worlds_option: str) -> str:
        """Its settings as a spec's options, such as ``search=100`` or ``worlds=100``."""
        return f"{worlds_option}={self._worlds}" + (",objective=win" if self._to_win else "")

    def choose(self, view: View) -> Move:
        """The move to make, in a view of the seat to move."""
        moves, _, _ = self._rank(movers_view(view), values_all=False)
        return unpack(int(moves[0]))

    def move_values(self, view: View) -> MoveValues:
        """The menu's moves, best first, with this round's margin or the chance to win.

        Under ``lowest_wins`` the margin is negated, so that more is better there too.

        Weaker moves are searched less, so their values are rougher. The result's ``exact`` says
        whether the ending was solved. A warning says so if it was too large for that.
        """
        moves, values, is_solved = self._rank(movers_view(view), values_all=True)
        if is_ending(view) and not is_solved:
            warnings.warn(
                "this ending is too large to solve, so its values are estimates, not exact",
                stacklevel=2,
            )
        values = values.clip(0, 1) if self._to_win else values
        found = MoveValues(zip(map(unpack, moves.tolist()), values.tolist(), strict=True))
        found.exact = is_solved and not self._to_win  # a win chance leans on estimates even then
        return found

    @one_blas_thread()
    def _rank(self, view: View, *, values_all: bool) -> tuple[Array, Array, bool]:
        """Packed moves, best first; their values; and whether the ending was solved."""
        moves = values = np.empty(0)
        if is_ending(view):
            moves, values = solved_moves(view, self._opponents[0], to_win=self._to_win)
        is_solved = len(moves) > 0
        if not is_solved:
            moves, values = self._search(view, values_all=values_all)
        order = np.argsort(-values, kind="stable")
        return moves[order], values[order], is_solved

    def _search(self, view: View, *, values_all: bool) -> tuple[Array, Array]:
        """Packed moves and their values. Unless ``values_all``, only the best one's counts."""
        moves, priors = self._priors(view)
        if not values_all:
            if len(moves) == 1:
                return moves, priors
            if len(moves) > _MOST_MOVES and priors[1] > priors[-1]:
                moves = moves[:_MOST_MOVES]
                priors = priors[:_MOST_MOVES]
        imagine = self._beliefs(view)

        def play(tried: Array, count: int) -> Playouts:
            imagined = count * (1 if self._belief is None else _IMAGINED)
            worlds, weights = imagine(imagined)
            is_exhaustive = len(worlds) < imagined
            drawn, draws = drawn_worlds(
                weights, self._worlds if is_exhaustive else count, self._rng
            )
            values = self._judge(self._play_out(view, worlds[drawn], moves[tried]))[:, view.seat]
            return Playouts(values.reshape(len(tried), -1), draws / draws.sum(), is_exhaustive)

        penalties = np.zeros(len(moves))
        if not values_all and self._hides_hand(view.rules):
            assert isinstance(self._belief, Rival)
            penalties = self._secrecy * given_away(view, moves, self._belief, self._seed())
        values = staged_values(priors, self._worlds, play, penalties)
        close = np.flatnonzero(values > values.max() - _CLOSE)
        if len(close) > 1 and self._solves_ahead(view):
            values[close] += self._corrections(view, moves[close], *imagine(self._worlds))
        return moves, values

    def _hides_hand(self, rules: Rules) -> bool:
        """Whether ``secrecy`` applies under some rules."""
        return self._secrecy > 0

    def _solves_ahead(self, view: View) -> bool:
        """Whether the value network's margins are in use, and the budget can improve on them."""
        return (
            self._worlds // _WORLDS_A_SPLIT >= NETWORK_WORTH
            and not (self._to_win or self._value)
            and is_ending_near(view)
            and value_network(view.rules) is not None
        )

    def _corrections(self, view: View, moves: Array, worlds: States, weights: Array) -> Array:
        """What to add to some moves' values, by solving endings that they lead to."""
        drawn, draws = drawn_worlds(weights, self._worlds // _WORLDS_A_SPLIT, self._rng)
        endings = self._play_out(view, worlds[drawn.repeat(draws.astype(int))], moves)
        estimates = self._judge(endings)[:, view.seat].reshape(len(moves), -1)
        return corrections(endings, estimates, view.seat, self._rng)

    def _priors(self, view: View) -> tuple[Array, Array]:
        """The menu's packed moves, likeliest first, and their log-odds against the first."""
        menu = list(map(pack, _CANDIDATES.with_rules(view.rules).menu(view)))
        if len(menu) == 1:
            return np.array(menu), np.zeros(1)
        if is_recurrent(self._policy):
            worlds, _ = self._beliefs(view)(1)
            _, offered, chances = worlds[0].options(self._policy)
            codes = offered.codes
        else:  # a policy that acts in steps cannot weigh all the moves of a crowded table
            asked = self._proposer if len(view.table) <= ROOMY else self._policy
            _, codes, chances = odds_all(asked, Views.of_view(view))
        least = SURE_SLIP if len(codes) == 1 else _LEAST_ODDS
        given = dict(zip(codes.tolist(), chances / chances.max(), strict=True))
        moves = np.array(list(dict.fromkeys([int(codes[chances.argmax()]), *menu])))
        odds = np.array([given.get(move, 0) for move in moves.tolist()])
        order = np.argsort(-odds, kind="stable")
        return moves[order], np.log(np.maximum(odds[order], least))

    def _beliefs(self, view: View) -> Callable[[int], tuple[States, Array]]:
        """A function of a count, which gives worlds that end with this round, and their weights."""
        own = self._belief
        if callable(own):
            return lambda count: _checked_worlds(*own(view, count, self._seed()))
        belief = Belief(view, own)
        return lambda count: belief.worlds(count, self._seed(), max_rounds=1)

    def _play_out(self, view: View, worlds: States, moves: Array) -> States:
        """For each move, every world after it and the rest of the deal."""
        which_move, which_world = np.divmod(np.arange(len(moves) * len(worlds)), len(worlds))
        states = worlds[which_world]
        states.make(Moves(moves[which_move]))
        players = view.rules.players
        plies = sum(view.hand_sizes) - 1
        information_sets = which_move  # equal where the searching seat cannot tell games apart
        for ply in range(plies - players):
            if (ply + 1) % players:
                replies = self._play_opponents(states, which_world)
                information_sets, _ = label(information_sets, replies)
            elif is_recurrent(self._policy):
                states.play(self._policy)
            else:
                information_sets, firsts = label(information_sets)
                asked = states[firsts]
                asked.play(self._policy)
                states.make(asked.last_moves[information_sets])
        if plies:  # a last card leaves little choice
            states.play_out(_GREEDY, until="deal")
        return states

    def _play_opponents(self, states: States, which_world: Array) -> Array:
        """Let each world's opponent move. Give the packed moves."""
        count = len(self._opponents)
        codes = np.empty(len(states), np.int64)
        for place, opponent in enumerate(self._opponents):
            is_own = which_world % count == place
            states.play(opponent, where=is_own if count > 1 else None)
            codes[is_own] = states.last_moves.codes[is_own]
        return codes

    def _judge(self, states: States) -> Array:
        """Games × seats: the values of games in step, whose deal has just ended."""
        rules = states.rules
        if not states.done[0]:
            if self._value is not None:
                return _checked("value", self._value(states), (len(states), rules.players))
            if value_network(rules) is None:
                states.play_out(_GREEDY)
        points = expected_points(states)
        values = margins(rules, points)
        if self._to_win:
            values = match_chances(rules).of_games(states, points) + TIE_BREAK * values
        return values[:, np.arange(rules.players) % rules.sides]


def _agent(given: Any, allow_pickle: bool) -> Any:
    is_spec = isinstance(given, str | os.PathLike)
    return load(given, 0, allow_pickle=allow_pickle) if is_spec else check_agent(given)


def _checked_worlds(worlds: Any, weights: Any) -> tuple[States, Array]:
    """What a user's belief gave, as games that end with this round."""
    weights = _checked("belief", weights, (len(worlds),))
    if not isinstance(worlds, States) or (weights < 0).any() or not weights.any():
        raise CasinoError("belief must give States, and weights that are 0 or more and not all 0")
    return States.from_games(map(worlds.game, range(len(worlds))), max_rounds=1), weights


def _checked(name: str, given: Any, shape: tuple[int, ...]) -> Array:
    """The numbers that a user's function gave."""
    numbers = as_array(f"what {name} gave", given)
    if numbers.shape != shape or numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise CasinoError(f"{name} must give finite numbers of shape {shape}, not {shown(given)}")
    return numbers.astype(np.float64)
