import copy
import random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from casino_env import (
    AgentError,
    CasinoEnv,
    CasinoError,
    CasinoVectorEnv,
    MaskInObservation,
    ResetNeeded,
    Rules,
)
from casino_env.players.agents import GreedyAgent

IDS = ["casino_env/Finnish-v0", "casino_env/Classic-v0"]


class Historian:
    """Plays as greedy does, one view at a time, and checks that it is shown the whole past."""

    def choose(self, view):
        per_round = 48 - view.deck_size - sum(view.hand_sizes)
        assert len(view.history) == 48 * len(view.rounds) + per_round
        return str(GreedyAgent().choose(view))


class FirstAction:
    def __init__(self):
        self.batches = []

    def act_batch(self, observations, masks):
        self.batches.append(len(masks))
        return masks.argmax(axis=1)


@pytest.mark.filterwarnings("error:.*forfeits the episode")
@pytest.mark.parametrize("opponent", ["random", "greedy", "counter"])
@pytest.mark.parametrize("actions", ["steps", "menu"])
@pytest.mark.parametrize("name", IDS)
def test_gymnasiums_check_passes(name, actions, opponent):
    check_env(gymnasium.make(name, actions=actions, opponent=opponent).unwrapped)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_learner_is_paid_on_the_opponents_turns_too(players):
    env, rng, seats = (
        gymnasium.make(IDS[1], players=players, reward="margin"),
        random.Random(0),
        set(),
    )
    for seed in range(16):
        _, info = env.reset(seed=seed)
        earned, done = 0.0, False
        while not done:
            assert np.array_equal(env.get_wrapper_attr("action_masks")(), info["action_mask"])
            _, reward, done, _, info = env.step(rng.choice(np.flatnonzero(info["action_mask"])))
            earned += reward
        scores = env.unwrapped.game.scores
        own = scores[info["seat"] % len(scores)]
        assert earned == pytest.approx(own - (sum(scores) - own) / (len(scores) - 1))
        seats.add(info["seat"])
    assert seats == set(range(players))
    with pytest.raises(ResetNeeded):
        env.step(0)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "opponent", ["greedy", "counter", Historian()], ids=["greedy", "counter", "object"]
)
@pytest.mark.parametrize(("actions", "players", "seat"), [("steps", 2, None), ("menu", 3, 2)])
def test_the_vector_environment_plays_as_the_single_one(actions, players, seat, opponent, mode):
    arguments = {
        "rules": Rules.preset("classic", players=players, target=12),
        "actions": actions,
        "opponent": opponent,
        "seat": seat,
        "reward": "margin",
        "illegal": "raise",
        "max_rounds": 2,
    }
    vector = gymnasium.make_vec(IDS[1], num_envs=3, autoreset_mode=mode, threads=2, **arguments)
    assert isinstance(vector, CasinoVectorEnv)
    single, (observations, infos) = CasinoEnv(**arguments), vector.reset(seed=1)
    observation, info = single.reset(seed=vector.game(1).seed)
    endings, done = 0, False
    while endings < 4:
        assert vector.observation_space.contains(observations)
        assert np.array_equal(observations[1], observation)
        assert np.array_equal(infos["action_mask"][1], info["action_mask"])
        chosen = vector.sample_actions()
        observations, *outcomes, infos = vector.step(chosen)
        if done:
            (observation, info), outcome = single.reset(), [0, False, False]
        else:
            observation, *outcome, info = single.step(chosen[1])
        assert [column[1] for column in outcomes] == pytest.approx(outcome)
        endings += (done := any(outcome[1:]))
        if done and mode == "SameStep":
            assert np.array_equal(infos["final_obs"][1], observation)
            (observation, info), done = single.reset(), False


def test_a_network_opponent_is_asked_once_for_the_batch():
    vector = CasinoVectorEnv(50, actions="menu", opponent=(opponent := FirstAction()), seat=0)
    vector.reset(seed=0)
    for _ in range(5):
        vector.step(vector.sample_actions())
    assert opponent.batches == [50] * 5


def test_the_random_opponent_has_a_stream_for_each_game():
    traces = []
    for count, threads in ((2, 1), (9, 3)):
        vector = CasinoVectorEnv(count, opponent="random", threads=threads, episode="round")
        vector.reset(seed=0)
        traces.append([vector.step(vector.sample_actions())[0][:2] for _ in range(80)])
    assert np.array_equal(*traces)


def test_gymnasiums_vector_wrappers_work_and_a_copy_plays_on_identically():
    vector = gymnasium.make_vec(
        IDS[0], num_envs=4, episode="round", actions="menu", render_mode="rgb_array"
    )
    wrapped = gymnasium.wrappers.vector.RecordEpisodeStatistics(vector)
    wrapped.reset(seed=0)
    twin = copy.deepcopy(vector)
    for _ in range(24):
        observations, *_, infos = wrapped.step(np.zeros(4, int))
        assert np.array_equal(observations, twin.step(np.zeros(4, int))[0])
    assert infos["episode"]["l"].tolist() == [24] * 4
    assert [frame.shape for frame in vector.render()] == [(640, 960, 3)] * 4


@pytest.mark.parametrize("make", [CasinoEnv, lambda **arguments: CasinoVectorEnv(1, **arguments)])
def test_an_opponent_that_cheats_is_stopped_and_a_bad_one_refused(make):
    class Cheat:
        def choose(self, view):
            return f"{view.unseen[0]} trails"

    env = make(opponent=Cheat(), seat=1)
    with pytest.raises(AgentError, match="not in the hand"):
        env.reset(seed=0)
    with pytest.raises(ResetNeeded):
        env.step(0)
    for arguments, cause in (
        ({"opponent": "gredy"}, "greedy"),
        ({"opponent": 3}, "choose"),
        ({"seat": 2}, "seat"),
    ):
        with pytest.raises(CasinoError, match=cause):
            make(**arguments)


def test_the_mask_can_be_had_in_the_observation():
    plain = gymnasium.make(IDS[1], episode="round")
    wrapped = MaskInObservation(gymnasium.make(IDS[1], episode="round"), "obs", "mask")
    wrapped = gymnasium.make(wrapped.spec)  # as a worker would make it again
    (flat, info), (seen, _), ended = plain.reset(seed=0), wrapped.reset(seed=0), False
    while not ended:
        assert seen in wrapped.observation_space
        assert np.array_equal(seen["obs"], flat)
        assert np.array_equal(seen["mask"], info["action_mask"])
        action = np.flatnonzero(seen["mask"])[-1]
        (flat, _, ended, _, info), (seen, *_) = plain.step(action), wrapped.step(action)
    with pytest.raises(CasinoError, match="expected a Casino environment"):
        MaskInObservation(CasinoVectorEnv(2))
    with pytest.raises(CasinoError, match="cannot both be"):
        MaskInObservation(plain, "obs", "obs")
