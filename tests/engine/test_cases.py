import pytest

from casino_env import Game, IllegalMove, Move, Rules
from tests.helpers import MATCHES, POSITIONS, case_game, case_id


@pytest.mark.parametrize("case", POSITIONS, ids=case_id)
def test_a_position_has_exactly_its_legal_moves(case):
    game = case_game(case)
    assert sorted(map(str, game.legal_moves())) == sorted(case["legal"])
    assert sorted(map(str, game.view(game.to_move).legal_moves())) == sorted(case["legal"])
    for move in case["legal"]:
        assert game.is_legal(move)
        played = game.copy()
        played.play(move)
        assert played.history == (Move.parse(move),)


@pytest.mark.parametrize("case", POSITIONS, ids=case_id)
def test_a_tempting_illegal_move_is_refused_and_changes_nothing(case):
    game = case_game(case)
    before = game.view(game.to_move)
    for move in case["illegal"]:
        assert not game.is_legal(move)
        with pytest.raises(IllegalMove, match=rf"^{move[:2]} cannot .+: \w+"):
            game.play(move)
    assert game.view(game.to_move) == before


@pytest.mark.parametrize("case", [case for case in POSITIONS if "then" in case], ids=case_id)
def test_a_position_plays_on_as_recorded(case):
    game = case_game(case, **case["then"]["given"])
    for move in case["then"]["moves"]:
        game.play(move)
    found = {
        "round_points": [list(result.points) for result in game.rounds],
        "scores": list(game.scores),
        "sweeps": list(game.sweeps),
        "winner": game.winner,
    }
    assert case["then"]["expect"].items() <= found.items()


@pytest.mark.parametrize("case", MATCHES, ids=case_id)
def test_a_match_scores_as_recorded(case):
    game = Game(Rules.from_dict(case["rules"]), decks=case["decks"])
    for move in case["moves"]:
        assert game.winner is None
        game.play(move)
    assert game.is_over
    assert [list(result.points) for result in game.rounds] == case["round_points"]
    assert (list(game.scores), game.winner) == (case["scores"], case["winner"])
    assert [" ".join(map(str, deck)) for deck in game.decks] == case["decks"]
