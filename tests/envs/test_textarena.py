"""The games in the real TextArena."""

import pytest

from casino_env import CasinoError, Game, Rules
from casino_env.rules import PRESETS

textarena = pytest.importorskip("textarena")
pytest.importorskip("casino_env.envs.textarena")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_match_ends_as_the_game_does(preset):
    env = textarena.make(f"Casino-{preset.title().replace('_', '')}-v0", rounds=1)
    game = Game(Rules.preset(preset, rounds=1), seed=4)
    env.reset(num_players=game.rules.players, seed=4)
    done = False
    while not done:
        seat, observation = env.get_observation()
        move = next(game.legal_moves())
        assert (seat, "Your legal moves" in observation) == (game.to_move, True)
        done, _ = env.step(f"I have thought it over. [{move}]")
        game.play(move)
    rewards, info = env.close()
    sides = map(game.rules.side_of, range(game.rules.players))
    expected = [0 if game.winner is None else 1 if side == game.winner else -1 for side in sides]
    assert (game.is_over, list(rewards.values())) == (True, expected)
    assert sum(each["turn_count"] for each in info.values()) == len(game.history)


def test_an_illegal_reply_is_explained_once_and_then_loses_for_its_side():
    env = textarena.make("Casino-Classic-v0")
    env.reset(num_players=4, seed=0)
    assert env.step("I resign")[0] is False
    seat, observation = env.get_observation()
    assert (seat, "Your last reply was refused" in observation) == (0, True)
    assert env.step("99")[0] is True
    rewards, info = env.close()
    assert (rewards, info[0]["invalid_move"]) == ({0: -1, 1: 1, 2: -1, 3: 1}, True)
    with pytest.raises(CasinoError, match="call reset"):
        env.step("1")


def test_a_seats_reasoning_and_hand_reach_no_other_seat():
    env = textarena.make("Casino-Finnish-v0-raw")
    env.reset(num_players=2, seed=0)
    kept = Game(seed=0).hands[0][1:]
    env.step(f"My secret is {kept}.\nAnswer: {Game(seed=0).hands[0][0]} trails")
    seat, messages = env.get_observation()
    told = " ".join(text for _, text, kind in messages if kind.name != "PROMPT")
    assert (seat, "secret" in told) == (1, False)
    assert not [card for card in kept if str(card) in told]
