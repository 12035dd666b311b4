"""Worlds, weighed by the moves that were made."""

import numpy as np
import pytest

from casino_agents import load
from casino_agents.search import beliefs
from casino_agents.search.rival import Lookalike, Rival
from casino_agents.search.worlds import Belief, given_away
from casino_env import Card, CasinoError, Game, Move, Rules
from casino_env.engine.packing import pack


def after_a_trail():
    """Seat 0 has trailed onto a table that a king would have swept."""
    hands, table = ["2H 5C 7D 9S", "8H QC JD 6S"], "AS 3H 4D 5H"
    game = Game.from_position("finnish", hands, table, deck="rest", seed=0)
    game.play("2H trails")
    return game


@pytest.mark.parametrize("model", ["random", "greedy", "net:sample=true"])
@pytest.mark.filterwarnings("ignore:this network was trained on")
def test_weights_follow_bayes_rule(model):
    game, agent = Game("small", seed=1), load(model, seed=0)
    for _ in range(3):
        game.play(agent.choose(game.view(game.to_move)))
    worlds, weights = beliefs(game.view(1), model)
    expected = []
    for index in range(len(worlds)):
        again, chance = worlds[index].rewound().game(0), 1.0
        for move in game.history:
            chance *= agent.policy(again.view(0)).get(move, 0) if again.to_move == 0 else 1
            again.play(move)
        expected.append(chance)
    assert len(set(worlds.hands()[:, 0].tolist())) == len(worlds) == 5
    assert weights == pytest.approx(np.array(expected) / sum(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("model", "blur", "share"), [("net", False, 0.5), ("pro", True, 0.5), ("net", True, 0.9)]
)
def test_a_hand_that_would_have_swept_is_less_likely(model, blur, share):
    worlds, weights = beliefs(after_a_trail().view(1), model, 300, blur=blur)
    kings = ["K" in str(worlds.game(index).hands[0]) for index in range(len(worlds))]
    assert weights.sum() == pytest.approx(1)
    assert np.average(kings, weights=weights) < share * np.mean(kings)
    assert not blur or weights.min() > 1e-8


def test_every_world_looks_like_the_view_whoever_is_to_move():
    game = after_a_trail()
    for seat in (0, 1):
        worlds, _ = beliefs(game.view(seat), count=20, actions="menu")
        assert {worlds.game(index).view(seat) for index in range(20)} == {game.view(seat)}
        assert len(np.unique(worlds.information_keys(seat), axis=0)) == 1
        assert worlds.encoding.actions == "menu"


def test_a_seed_fixes_the_worlds_and_without_a_model_all_weigh_the_same():
    view = after_a_trail().view(1)
    (first, weights), (same, _), (other, _) = (beliefs(view, None, 9, seed) for seed in (1, 1, 2))
    assert first.hands().tolist() == same.hands().tolist() != other.hands().tolist()
    assert weights == pytest.approx([1 / 9] * 9)


def late_in_a_deal(rules, seed):
    """The view of a seat whose opponent holds two cards."""
    game = Game(rules, seed=seed)
    while (view := game.view(game.to_move)).hand_sizes[1 - view.seat] > 2:
        game.play(load("net").choose(view))
    return view


def test_a_belief_asks_about_each_hand_once_and_weighs_as_a_new_one_would():
    view = late_in_a_deal("finnish", 0)
    rival = Rival(load("net:sample=true"))
    belief = Belief(view, rival)
    belief.worlds(300, seed=1)
    worlds, weights = belief.worlds()
    assert rival.questions == len(worlds) * len(view.played[1 - view.seat])
    assert weights == pytest.approx(beliefs(view, rival.agent)[1], rel=1e-3)


@pytest.mark.parametrize("rules", ["finnish", "classic", "scopa", "pasur", "royal", "spade"])
def test_cards_that_the_rules_do_not_tell_apart_share_their_likelihoods(rules):
    view = late_in_a_deal(rules, 1)
    merging, asking_all = (Lookalike(load("pro"), load("net")) for _ in range(2))
    asking_all._ignores_suits = False
    _, merged = Belief(view, merging).worlds()
    assert merged == pytest.approx(Belief(view, asking_all).worlds()[1], rel=1e-3)
    assert (merging.questions < asking_all.questions) == (not view.rules.primiera_points)


def test_a_model_of_ones_own_may_tell_any_suits_apart():
    class HeartsFirst:
        def choose(self, view):
            card = max(view.hand, key=lambda card: (card.suit == "H", card))
            return Move(card, "trails")

    hands = ["6H 9H 9C TS", "2S 3C 5D JH"]
    game = Game.from_position("finnish", hands, "AS 4C 7S 7D", deck="rest", seed=0)
    for card in "6H", "JH", "9H", "5D":
        game.play(f"{card} trails")
    worlds, weights = beliefs(game.view(0), HeartsFirst(), blur=True)
    held = worlds.hands()[:, 1]
    with_heart, with_diamond = (held >> Card(card) & 1 == 1 for card in ("4H", "4D"))
    assert weights[with_heart].mean() < weights[with_diamond].mean() / 2


def test_bad_arguments_are_named():
    game = Game(Rules(), 0)
    with pytest.raises(CasinoError, match="takes a View"):
        beliefs(game)
    with pytest.raises(CasinoError, match="count must be from 1"):
        beliefs(game.view(0), count=0)
    with pytest.raises(CasinoError, match="needs a model"):
        beliefs(game.view(0), None, blur=True)


def test_a_move_gives_away_as_much_as_it_is_likelier_with_the_real_hand():
    hands, table = ["2H 5C 7D KS", "8H QC JD 6S"], "AS 3H 4D 5H"
    game = Game.from_position("finnish", hands, table, deck="rest", seed=0)
    texts = "KS takes AS 3H 4D 5H", "5C takes AS 4D 5H"
    moves = np.array([pack(Move.parse(text)) for text in texts])
    sweep, bluff = given_away(game.view(0), moves, Lookalike(load("net")), 0)
    assert sweep == pytest.approx(0, abs=0.2)  # whoever holds that king sweeps
    assert bluff < -1  # it says that the hand has no king


def test_nothing_is_given_away_to_a_seat_that_has_no_choice_of_card_left():
    game = Game.from_position("finnish", ["2H 5C", "8H"], "3H 4D 6C", deck="rest", seed=0)
    moves = np.array(list(map(pack, game.legal_moves())))
    assert given_away(game.view(0), moves, Rival(load("greedy")), 0).tolist() == [0, 0]
