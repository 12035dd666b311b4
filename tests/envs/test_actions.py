import pytest

from casino_env import CasinoError, Game, IllegalMove, Move
from tests.helpers import (
    FAMILY_SEEDS,
    POSITIONS,
    case_game,
    case_id,
    crowded_game,
    dense_position,
    env_at,
    fork,
    legal_actions,
    positions_in_play,
)


def walk(env, depth=0):
    """The move at the end of every path through the mask."""
    actions, made = legal_actions(env), len(env.game.history)
    assert len(actions) >= (2 if depth else 1), "a dead end, or a forced step left to the agent"
    moves = []
    for action in actions:
        branch = fork(env)
        branch.step(action)
        if len(branch.game.history) > made:
            moves.append(branch.game.history[-1])
        else:
            assert branch.agent_selection == env.agent_selection
            moves += walk(branch, depth + 1)
    return moves


def check_encodings(game):
    legal = set(game.legal_moves())
    steps = env_at(game)
    assert set(walk(steps)) == legal
    for move in legal:
        branch = fork(steps)
        for action in steps.actions_for(move):
            assert len(branch.game.history) == len(game.history)
            branch.step(action)
        assert branch.game.history[len(game.history) :] == (move,)
    menu = env_at(game, actions="menu")
    listed = walk(menu)
    assert tuple(listed) == menu.menu()
    assert len(set(listed)) == len(listed)
    summary = menu.layout.read(menu.observe(menu.agent_selection)["observation"], "summary")
    assert menu.layout.field("summary").parts.read(summary, "cut") == (len(legal) > 32)
    assert set(listed) == legal if len(legal) <= 32 else set(listed) < legal


@pytest.mark.parametrize("case", POSITIONS, ids=case_id)
def test_actions_reach_exactly_the_legal_moves_of_a_case(case):
    check_encodings(case_game(case))


@pytest.mark.parametrize(
    "seed",  # every fourth runs with the quick tests
    [pytest.param(s, marks=[pytest.mark.slow] * (s % 4 > 0)) for s in (*range(15), *FAMILY_SEEDS)],
)
def test_actions_reach_exactly_the_legal_moves_of_random_positions(seed):
    for game in positions_in_play(seed, every=8):
        check_encodings(game)
    for dense_seed in range(10 * seed, 10 * seed + 10):
        check_encodings(
            dense_position(dense_seed, 6 if seed >= 1000 else 8, family=seed >= 1000)[0]
        )


def test_an_action_always_means_the_same_card():
    game = Game.from_position("classic", ["3C 8D 8S", "KS KH KD"], "5D 8H AS 4C")
    env = env_at(game)
    assert env.actions_for("3C trails") == [11]
    assert env.actions_for("8S takes 8H") == [52 + 28]
    assert env.actions_for("3C builds 8 on 5D") == [157 + 11, 104 + 18, 156]
    assert (env.action_space("player_0").n, env_at(Game()).action_space("player_0").n) == (219, 157)


def test_groups_go_by_falling_highest_index():
    env = env_at(Game.from_position("finnish", ["8S", "KS"], "2H 3H 5H 6H 8H"))
    env.step(52 + 28)
    assert legal_actions(env) == [104 + 17, 104 + 21, 104 + 29]
    env.step(104 + 21)  # the six brings its two, and the eight is then out of reach
    assert legal_actions(env) == [104 + 17, 156]
    assert env.actions_for("8S takes 2H 3H 5H 6H") == [104 + 17]
    with pytest.raises(CasinoError, match="does not go on from"):
        env.actions_for("8S takes 2H 6H 8H")


@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_an_illegal_move_has_no_actions(actions):
    env = env_at(Game.from_position("finnish", ["AS", "KS"], "AH"), actions=actions)
    with pytest.raises(IllegalMove, match="an ace is 14 in the hand but 1 on the table"):
        env.actions_for("AS takes AH")


@pytest.mark.parametrize("preset", ["finnish", "classic"])
def test_forty_table_cards_can_be_played_in_both_encodings(preset):
    game = crowded_game(preset)
    menu = env_at(game, actions="menu")
    verbs = {(str(move.card), move.verb) for move in menu.menu()}
    assert {(str(card), verb) for card in game.hands[0] for verb in ("trails", "takes")} <= verbs
    assert len(menu.menu()[0].table_cards) >= 24
    for move in menu.menu():
        steps = env_at(game)
        for action in steps.actions_for(move):
            steps.step(action)
        assert steps.game.history == (move,)
    with pytest.raises(CasinoError, match="did not fit on the menu"):
        menu.actions_for(Move.parse("9S takes 9H"))
