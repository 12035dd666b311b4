import random

import pytest

from casino_env import CasinoError, Encoding, Game, IllegalMove, Move, Rules
from casino_env.players.agents import GreedyAgent
from tests import reference
from tests.helpers import dense_position, family_switches, lively_move, random_switches


def names(cards):
    return [str(card) for card in cards]


def check_moves(game, match):
    legal = sorted(match.legal_moves(), key=match.preference)
    expected = [reference.write(move) for move in legal]
    assert sorted(map(str, game.legal_moves())) == sorted(expected)
    view = game.view(game.to_move)
    assert str(GreedyAgent().choose(view)) == reference.write(match.ranked_by_greedy(legal)[0])
    size = max(12, 3 * game.rules.hand_size)
    menu = [str(move) for move in Encoding(game.rules, "menu", menu_size=size).menu(view)]
    if len(legal) > size:  # each card's best move with each verb
        ranked = map(reference.write, reversed(match.ranked_by_greedy(legal)))
        firsts = {(move[:2], move.split()[1]): move for move in ranked}
        expected = [move for move in expected if move in firsts.values()]
    assert menu == expected
    return dict(zip(map(reference.write, legal), legal, strict=True))


@pytest.mark.parametrize(
    "seed", [*range(30), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(30, 90))]
)
@pytest.mark.parametrize("switches_of", [random_switches, family_switches])
def test_random_matches_agree_on_moves_and_scores(switches_of, seed):
    rng, switches = random.Random(seed), switches_of(seed)
    deck, decks = switches.get("deck", reference.PRESETS[switches["preset"]]["deck"]), []
    while len(decks) < 20:
        decks.append(rng.sample(deck, len(deck)))
        if reference.Match(decks[-1:], **switches).needs_redeal:
            with pytest.raises(CasinoError, match="needs a redeal"):
                Game(Rules.from_dict(switches), decks=[decks.pop()])
    game, match = Game(Rules.from_dict(switches), decks=decks), reference.Match(decks, **switches)
    while not match.over:
        assert not game.is_over
        assert game.to_move == match.to_move
        assert [set(names(hand)) for hand in game.hands] == [set(hand) for hand in match.hands]
        assert (list(game.sweeps), list(game.scores)) == (match.sweeps, match.totals)
        assert game.carried == tuple(match.carried.values())
        places = [*game.hands, *game.piles, game.table, game.deck, *(b.cards for b in game.builds)]
        assert sorted(card for place in places for card in place) == list(game.rules.deck)
        legal = check_moves(game, match)
        move = lively_move(game, rng)
        game.play(move)
        match.play(legal[str(move)])
    assert game.is_over
    assert [result.points for result in game.rounds] == match.round_points
    assert (list(game.scores), game.winner) == (match.totals, match.winner)


@pytest.mark.parametrize("first_seed", range(0, 400, 40))
@pytest.mark.parametrize("family", [False, True])
def test_dense_positions_agree_on_which_moves_are_legal(family, first_seed):
    for seed in range(first_seed, first_seed + 40):
        game, match = dense_position(seed, family=family)
        legal, rng = check_moves(game, match), random.Random(seed)
        assert all(map(game.is_legal, legal))
        # Near misses: a legal move with another card, value, or one table item more or less.
        items = [(card,) for card in match.loose] + [build[0] for build in match.builds]
        for card, value, cards in rng.choices(list(legal.values()), k=60):
            cards = set(cards) ^ set(rng.choice([(), *items, *((c,) for c in cards)]))
            card = rng.choice([card, *match.hands[0]])
            value = rng.choice([value, value, None, rng.randint(1, 14)]) if cards else None
            move = Move.parse(reference.write((card, value, cards)))
            assert game.is_legal(move) == (str(move) in legal)
            if str(move) not in legal:
                with pytest.raises(IllegalMove):
                    game.play(move)


@pytest.mark.parametrize("seed", range(0, 48, 3))
def test_greedy_and_a_cut_menu_are_exact_with_twelve_table_cards(seed):
    rng = random.Random(seed)
    preset = rng.choice(["finnish", "classic"])
    match = reference.Match([reference.CARDS], preset)
    low = rng.sample(reference.CARDS[:20], 14)
    match.hands = [[*low[:2], "8D", "TD"], ["KS", "KH", "KD", "KC"]]
    match.loose, match.deck = low[2:], []
    check_moves(Game.from_position(preset, match.hands, match.loose), match)
