"""An agent as an OpenSpiel policy, and an OpenSpiel policy as an agent."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeAlias

from open_spiel.python import policy

from casino_env.cards import Card
from casino_env.engine.packing import pack, unpack
from casino_env.envs.open_spiel.game import CasinoGame, CasinoState
from casino_env.envs.open_spiel.nodes import TABLE, Moved
from casino_env.errors import CasinoError
from casino_env.game import View, movers_view
from casino_env.moves import Move, Verb
from casino_env.players.agents import generator
from casino_env.players.asking import as_opponent, choose_all
from casino_env.players.views import Views
from casino_env.support.checks import shown

_KEPT_VIEWS = 8192

_Paths: TypeAlias = list[tuple[list[int], float]]
"""The actions and the probability of each move that an agent may make."""


class AgentPolicy(policy.Policy):  # type: ignore[misc]
    """An agent, or its spec, in every seat. Without ``policy()``, it is asked for one move a turn.

    Each move is made by one sequence of actions. Off those, every legal action is as likely.
    Answers of ``policy()`` are kept, so wrap an agent anew after it has learned.
    """

    def __init__(self, game: CasinoGame, agent: Any) -> None:
        if not isinstance(game, CasinoGame):
            raise CasinoError(f"expected a python_casino game, not {shown(game)}")
        super().__init__(game, list(range(game.num_players())))
        self._agent = as_opponent(agent)
        self._kept_paths: dict[View, _Paths] = {}
        self._view: View | None = None
        self._paths: _Paths = []

    def _paths_in(self, view: View) -> _Paths:
        if not hasattr(self._agent, "policy"):  # it may choose another move each time
            return self._ask(view)
        if view not in self._kept_paths:
            if len(self._kept_paths) >= _KEPT_VIEWS:
                self._kept_paths.clear()
            self._kept_paths[view] = self._ask(view)
        return self._kept_paths[view]

    def _ask(self, view: View) -> _Paths:
        views = Views.of_view(view)
        steps = self.game._encoding
        if hasattr(self._agent, "policy"):
            odds = self._agent.policy(view)
        else:
            odds = {unpack(int(choose_all(self._agent, views)[0])): 1.0}
        drafts = steps._open(views.rule_tables, views.states)
        return [
            (
                steps._actions_to(views.rule_tables, drafts, views.states, view._checked(move)),
                chance,
            )
            for move, chance in odds.items()
            if chance > 0
        ]

    def action_probabilities(
        self, state: CasinoState, player_id: int | None = None
    ) -> dict[int, float]:
        """The probability of each of the mover's legal actions."""
        view = state.view(player_id)
        taken = list(state.steps)
        if not taken or view != self._view:
            self._paths = self._paths_in(view)
            self._view = view
        weights = dict.fromkeys(state.legal_actions(), 0.0)
        for path, chance in self._paths:
            if path[: len(taken)] == taken:
                weights[path[len(taken)]] += chance
        total = sum(weights.values())
        return {
            action: weight / total if total else 1 / len(weights)
            for action, weight in weights.items()
        }


class PolicyAgent:
    """Plays by a policy of ``python_casino``, in the first round of a game that seat 0 leads.

    The policy is asked about a state with the seat's whole history, in which other seats hold
    made-up cards. Its probabilities are sampled.
    """

    name = "openspiel"

    def __init__(self, policy: Any, seed: int | None = None) -> None:
        game = getattr(policy, "game", None)
        if not (isinstance(game, CasinoGame) and hasattr(policy, "action_probabilities")):
            raise CasinoError(f"expected a Policy of a python_casino game, not {shown(policy)}")
        self._policy = policy
        self._game = game
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Begin a new random stream."""
        self._rng = generator(seed)

    def choose(self, view: View) -> Move:
        """The move to make, in a view of the seat to move."""
        state = self._state_of(view)
        while len(state.moves) == len(view.history):
            odds = self._odds(state)
            state.apply_action(int(self._rng.choice(list(odds), p=list(odds.values()))))
        return state.moves[-1]

    def policy(self, view: View) -> dict[Move, float]:
        """The probability of each move that it may make."""
        odds: dict[Move, float] = defaultdict(float)
        paths = [(self._state_of(view), 1.0)]
        while paths:
            state, reach = paths.pop()
            if len(state.moves) > len(view.history):
                odds[state.moves[-1]] += reach
            else:
                for action, chance in self._odds(state).items():
                    paths.append((state.child(action), reach * chance))
        return dict(odds)

    def _odds(self, state: CasinoState) -> dict[int, float]:
        given = self._policy.action_probabilities(state)
        odds = {action: float(given.get(action, 0)) for action in state.legal_actions()}
        total = sum(odds.values())
        if not abs(total - 1) < 1e-3:
            raise CasinoError(f"the policy gives the legal actions a probability of {total}, not 1")
        return {action: chance / total for action, chance in odds.items() if chance > 0}

    def _state_of(self, view: View) -> CasinoState:
        """Deal and play the round again, up to the view."""
        movers_view(view)
        if view.rules.replace(rounds=1) != self._game.rules.replace(rounds=1):
            raise CasinoError(f"the policy is for {self._game.rules}, not {view.rules}")
        if view.rounds or view.leader:
            raise CasinoError("an OpenSpiel policy plays only a first round that seat 0 leads")
        cards = _cards_as_dealt(view)
        state = self._game.new_initial_state()
        try:
            for move in (*view.history, None):
                while state.is_chance_node():
                    state.apply_action(int(next(cards[state._node.due[0]])))
                if move is not None:
                    state = _after(state, move)
        except (StopIteration, CasinoError):
            pass
        else:
            if (state.view().hand, state.view().table) == (view.hand, view.table):
                return state
        raise CasinoError("an OpenSpiel policy needs the round's history from its first deal")


def _after(state: CasinoState, move: Move) -> CasinoState:
    node = state._node
    view = state.view()
    if move.verb is Verb.TRAIL and move.card in view.hand and not view.is_legal(move):
        # Without free trailing, a made-up card may forbid a trail that the true hand allowed.
        return CasinoState(state.get_game(), node._after_move(Moved(view.seat, pack(move), ())))
    state.play(move)
    return state


def _cards_as_dealt(view: View) -> dict[int, Iterator[Card]]:
    """For each seat and the table, its cards in the order of OpenSpiel's chance nodes."""
    size = view.rules.hand_size
    hands = view.sample_game(0).hands
    shown_cards = {*view.table}.union(*view.piles, *(build.cards for build in view.builds))
    dealt = {TABLE: sorted(shown_cards - {move.card for move in view.history})}
    for seat, hand in enumerate(hands):
        turns = zip(view.history, view.movers, strict=True)
        held = [*(move.card for move, mover in turns if mover == seat), *hand]
        dealt[seat] = []
        for first in range(0, len(held), size):
            dealt[seat] += sorted(held[first : first + size])
    return {seat: iter(cards) for seat, cards in dealt.items()}
