import copy
import pickle

import numpy as np
import pytest

import casino_env
from casino_env import (
    BatchEnv,
    CasinoError,
    CasinoVectorEnv,
    IllegalMove,
    ResetNeeded,
    Rules,
    seat_returns,
)
from tests.helpers import FAMILY_SEEDS, random_switches


def run(batch, steps, seed=0):
    """Each array of the steps, stacked over time."""
    trace = [copy.deepcopy(batch.reset(seed))]
    trace += [copy.deepcopy(batch.step(batch.sample_actions())) for _ in range(steps)]
    return [np.stack(column) for column in zip(*trace, strict=True)]


@pytest.mark.parametrize("seed", [*range(20), *FAMILY_SEEDS])
def test_a_batch_plays_exactly_as_the_aec_environment(seed):
    arguments = {
        "rules": Rules.from_dict(random_switches(seed)),
        "actions": ("steps", "menu")[seed % 2],
        "episode": ("match", "round")[seed % 3 == 0],
        "reward": ("win", "points", "margin")[seed // 3 % 3],
        "max_rounds": 2,
    }
    batch, env = BatchEnv(3, **arguments), casino_env.env(**arguments)
    step, endings = batch.reset(seed), 0
    env.reset(seed=batch.game(2).seed)
    while endings < 2:
        seen = env.observe(env.agent_selection)
        assert env.agent_selection == f"player_{step.seat[2]}"
        assert np.array_equal(step.observation[2], seen["observation"])
        assert np.array_equal(step.action_mask[2], seen["action_mask"])
        assert np.array_equal(batch.state()[2], env.state())
        actions = batch.sample_actions()
        step = batch.step(actions)
        env.step(actions[2])
        assert step.rewards[2] == pytest.approx(list(env.rewards.values()))
        flags = env.terminations["player_0"], env.truncations["player_0"]
        assert (step.terminated[2], step.truncated[2]) == flags
        if any(flags):
            finals = [env.observe(agent)["observation"] for agent in env.agents]
            assert np.array_equal(batch.final_observation(2), finals)
            assert batch.final_game(2).scores == env.game.scores
            env.reset()
            endings += 1


@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_a_game_depends_neither_on_threads_nor_on_the_games_beside_it(actions):
    arguments = {"rules": "classic", "actions": actions, "episode": "round", "reward": "margin"}
    few, many = run(BatchEnv(5, **arguments), 150), run(BatchEnv(23, threads=4, **arguments), 150)
    for ours, theirs in zip(few, many, strict=True):
        assert np.array_equal(ours, theirs[:, :5])


def test_threads_step_every_game_of_a_large_batch_once():
    one, three = (run(BatchEnv(20_001, threads=threads), 3) for threads in (1, 3))
    assert all(map(np.array_equal, one, three))


def test_neighbouring_seeds_share_no_deal():
    batch, seeds = BatchEnv(50), set()
    for seed in range(4):
        batch.reset(seed)
        seeds |= {batch.game(index).seed for index in range(50)}
    assert len(seeds) == 200


def test_sampled_actions_are_uniform_over_the_mask():
    batch = BatchEnv(1, "classic")
    legal = np.flatnonzero(batch.reset(3).action_mask[0])
    actions, counts = np.unique(
        [batch.sample_actions()[0] for _ in range(3000)], return_counts=True
    )
    assert np.array_equal(actions, legal)
    assert counts / 3000 == pytest.approx(1 / len(legal), abs=0.03)


@pytest.mark.parametrize("copies", [False, True])
def test_arrays_are_reused_unless_copies_are_asked_for(copies):
    batch = BatchEnv(2, copy=copies)
    first, second = batch.reset(0), batch.step(batch.sample_actions())
    assert [np.shares_memory(*pair) for pair in zip(first, second, strict=True)] == [not copies] * 6


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda a: a[:-1], r"shape \(4,\)"),
        (lambda a: a.astype(float), "must be integers"),
        (lambda a: [[1], 2, 3, 4], "must be an array"),
        (lambda a: [*a[:3], 157], "157 is outside the range 0 to 156, in game 3"),
        (lambda a: [*a[:3], -1], "outside the range"),
        (lambda a: np.full(4, 2**63, np.uint64), "outside the range"),
        (lambda a: [*a[:3], 156], "156 is outside the mask, in game 3"),
    ],
)
def test_one_bad_action_changes_no_game(spoil, cause):
    batch = BatchEnv(4, illegal="raise" if "mask" in cause else "forfeit")
    with pytest.raises(ResetNeeded):
        batch.step([0] * 4)
    batch.reset(0)
    actions, before = batch.sample_actions(), batch.state()
    with pytest.raises(CasinoError, match=cause):
        batch.step(spoil(actions))
    assert np.array_equal(batch.state(), before)


def test_actions_of_any_integer_type_and_layout_will_do():
    batch = BatchEnv(4, illegal="raise")
    batch.reset(0)
    forms = [
        list,
        lambda a: a.astype(np.uint8),
        lambda a: a.repeat(2)[::2],
        lambda a: np.broadcast_to(a, 4),
    ]
    for form in forms:
        twin, actions = pickle.loads(pickle.dumps(batch)), batch.sample_actions()
        assert np.array_equal(batch.step(form(actions)).observation, twin.step(actions).observation)


def test_a_users_change_to_the_mask_makes_no_action_legal():
    batch = BatchEnv(1, illegal="raise")
    batch.reset(0).action_mask[:] = 1
    with pytest.raises(IllegalMove):
        batch.step([156])


def test_a_forfeit_ends_only_its_own_game():
    batch = BatchEnv(2)
    batch.reset(0)
    with pytest.warns(UserWarning, match="forfeits"):
        step = batch.step([batch.sample_actions()[0], 156])
    assert (step.terminated.tolist(), step.rewards.tolist()) == ([False, True], [[0, 0], [-1, 1]])
    with pytest.raises(CasinoError, match="game 0 did not end"):
        batch.final_observation(0)


def test_returns_follow_each_seat_through_turns_taken_twice_and_pay_on_others_turns():
    seats, values = [[0], [0], [1], [0], [1]], [[1.0], [2.0], [4.0], [8.0], [16.0]]
    rewards = [[[0, 0]], [[1, -1]], [[-3, 3]], [[5, -5]], [[0, 0]]]
    dones = [[False], [False], [False], [True], [False]]
    whole = seat_returns(seats, rewards, dones, values)
    assert whole.returns.ravel().tolist() == [3, 3, -2, 5, 16]
    assert whole.known.ravel().tolist() == [True, True, True, True, False]
    assert whole.advantages.ravel().tolist() == [2, 1, -6, -3, 0]
    one_step = seat_returns(
        seats, rewards, dones, values, last_seats=[1], last_values=[6], gamma=0.5, gae_lambda=0
    )
    assert one_step.returns.ravel().tolist() == [0 + 1, -2 + 4, -2, 5, 3]
    with pytest.raises(CasinoError, match="seats must be integers from 0 to 1"):
        seat_returns([[2]] * 5, rewards, dones)


@pytest.mark.parametrize("games", [0, 2**22 + 1, 10**30])
@pytest.mark.parametrize("kind", [BatchEnv, CasinoVectorEnv])
def test_a_number_of_games_beyond_the_limit_is_refused(kind, games):
    with pytest.raises(CasinoError, match="must be from 1 to 4194304"):
        kind(games)
