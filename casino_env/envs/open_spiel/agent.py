"""An OpenSpiel policy as an agent."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from casino_env._batch.agents import generator
from casino_env._model.packing import pack
from casino_env._support.checks import shown
from casino_env.cards import Card
from casino_env.envs.open_spiel._nodes import TABLE, Moved
from casino_env.envs.open_spiel.game import CasinoGame, CasinoState
from casino_env.errors import CasinoError
from casino_env.game import movers_view
from casino_env.moves import Move, Verb
from casino_env.view import View

__all__: list[str] = []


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
        self._policy, self._game = policy, game
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Begin a new random stream."""
        self._rng = generator(seed)

    def choose(self, view: View) -> Move:
        """The move to make, in a view of the seat to move."""
        state = self._state_of(view)
        while len(state.moves) == len(view.history):
            actions, chances = zip(*self._odds(state).items(), strict=True)
            state.apply_action(actions[self._rng.choice(len(actions), p=chances)])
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
                paths += [(state.child(act), reach * p) for act, p in self._odds(state).items()]
        return dict(odds)

    def _odds(self, state: CasinoState) -> dict[int, float]:
        given = self._policy.action_probabilities(state)
        odds = {action: float(given.get(action, 0)) for action in state.legal_actions()}
        if not abs((total := sum(odds.values())) - 1) < 1e-3:
            raise CasinoError(f"the policy gives the legal actions a probability of {total}, not 1")
        return {action: chance / total for action, chance in odds.items() if chance > 0}

    def _state_of(self, view: View) -> CasinoState:
        """Deal and play the round again, up to the view."""
        movers_view(view)
        if view.rules.replace(rounds=1) != self._game.rules.replace(rounds=1):
            raise CasinoError(f"the policy is for {self._game.rules}, not {view.rules}")
        if view.rounds or view.leader:
            raise CasinoError("an OpenSpiel policy plays only a first round that seat 0 leads")
        cards, state = _cards_as_dealt(view), self._game.new_initial_state()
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
    node, view = state._node, state.view()
    if move.verb is Verb.TRAIL and move.card in view.hand and not view.is_legal(move):
        # Without free trailing, a made-up card may forbid a trail that the true hand allowed.
        return CasinoState(state.get_game(), node._after_move(Moved(view.seat, pack(move), ())))
    state.play(move)
    return state


def _cards_as_dealt(view: View) -> dict[int, Iterator[Card]]:
    """For each seat and the table, its cards in the order of OpenSpiel's chance nodes."""
    size, hands = view.rules.hand_size, view.sample_game(0).hands
    shown_cards = {*view.table}.union(*view.piles, *(build.cards for build in view.builds))
    dealt = {TABLE: sorted(shown_cards - {move.card for move in view.history})}
    for seat, hand in enumerate(hands):
        turns = zip(view.history, view.movers, strict=True)
        held = [*(move.card for move, mover in turns if mover == seat), *hand]
        dealt[seat] = [c for at in range(0, len(held), size) for c in sorted(held[at : at + size])]
    return {seat: iter(cards) for seat, cards in dealt.items()}
