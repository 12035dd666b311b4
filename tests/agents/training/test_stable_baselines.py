import random

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import DQN
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from casino_agents import evaluate, from_sb3, load
from casino_agents.networks import NetworkAgent
from casino_agents.registry import rules_for
from casino_agents.training import CasinoVecEnv, MoveScoringPolicy, SelfPlayPPO, SelfPlayVecEnv
from casino_env import AgentError, BatchEnv, CasinoError, Rules
from tests.helpers import ROOT, needs_numpy_2

QUICK = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}
STRICT = {"illegal": "raise", "episode": "round"}
SAMPLES = ROOT / "tests/samples"


@pytest.mark.filterwarnings("error:.*forfeits the episode")
@pytest.mark.parametrize("actions", ["steps", "menu"])
@pytest.mark.parametrize("game", ["Finnish", "Classic"])
def test_stable_baselines_check_passes(game, actions):
    check_env(gymnasium.make(f"casino_env/{game}-v0", actions=actions))


@pytest.mark.filterwarnings("error:.*forfeits the episode")
@pytest.mark.slow
def test_maskable_ppo_learns_as_typed_and_its_model_is_an_agent(tmp_path):
    model = MaskablePPO("MlpPolicy", gymnasium.make("casino_env/Finnish-v0")).learn(1)
    assert model.num_timesteps == 2048
    model.save(tmp_path / "model.zip")
    with pytest.raises(CasinoError, match="holds pickles"):
        load(tmp_path / "model.zip")
    states = random.getstate(), torch.get_rng_state().tolist()
    saved = evaluate(tmp_path / "model.zip", "greedy", rounds=20, allow_pickle=True)
    assert (random.getstate(), torch.get_rng_state().tolist()) == states
    assert np.array_equal(saved.margins, evaluate(from_sb3(model), "greedy", rounds=20).margins)
    with pytest.raises(AgentError, match="fits no encoding of classic"):
        evaluate(from_sb3(model), "greedy", "classic", rounds=2)


def test_a_model_without_masks_is_masked_as_an_agent():
    model = DQN(
        "MlpPolicy", gymnasium.make("casino_env/Classic-v0", actions="menu"), buffer_size=10
    )
    assert evaluate(from_sb3(model), "random", "classic", rounds=5).deals == 5


@pytest.mark.filterwarnings("ignore:Training and eval env")
@pytest.mark.parametrize("start_method", [None, "fork", "spawn"])
@pytest.mark.slow
def test_masks_reach_vectorised_environments_and_the_evaluation_callback(start_method):
    name = "casino_env:casino_env/Classic-v0"
    workers = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": start_method}}
    envs = make_vec_env(name, 2, seed=0, env_kwargs=STRICT, **(workers if start_method else {}))
    callback = MaskableEvalCallback(
        make_vec_env(name, env_kwargs=STRICT), eval_freq=32, n_eval_episodes=2, verbose=0
    )
    try:
        model = MaskablePPO("MlpPolicy", envs, **QUICK).learn(128, callback)
        assert envs.render().ndim == 3
    finally:
        envs.close()
    assert -1 <= callback.last_mean_reward <= 1
    assert len(model.ep_info_buffer) >= 2


@pytest.mark.parametrize("lookahead", [True, False])
def test_the_move_scoring_policy_is_reusable_and_its_export_plays_the_same(lookahead, tmp_path):
    arguments = {"actions": "menu", "lookahead": lookahead, "menu_size": 20, **STRICT}
    envs = CasinoVecEnv(4, "classic", opponent="random", **arguments)
    callback = MaskableEvalCallback(
        CasinoVecEnv(2, "classic", **arguments), eval_freq=32, verbose=0
    )
    MaskablePPO(MoveScoringPolicy, envs, learning_rate=0.01, **QUICK).learn(256, callback).save(
        tmp_path / "model"
    )
    model, step = (
        MaskablePPO.load(tmp_path / "model"),
        BatchEnv(64, "classic", **arguments).reset(0),
    )
    agent = NetworkAgent(model.policy.to_network(envs.encoding), sample=True)
    odds = model.policy.get_distribution(
        torch.tensor(step.observation), step.action_mask
    ).distribution.probs
    assert agent._odds(step.observation, step.action_mask) == pytest.approx(
        odds.detach().numpy(), abs=1e-4
    )
    assert (odds.detach().numpy().max(axis=1) * step.action_mask.sum(axis=1)).max() > 1.01, (
        "too even"
    )
    with pytest.raises(CasinoError, match='actions="menu"'):
        MaskablePPO(MoveScoringPolicy, CasinoVecEnv(2))


@pytest.mark.parametrize(
    ("name", "algorithm", "kind", "margin"),
    [
        ("sb3-model-v1.zip", MaskablePPO, CasinoVecEnv, -1.31),
        ("sb3-self-play-v1.zip", SelfPlayPPO, SelfPlayVecEnv, -0.62),
    ],
)
@needs_numpy_2
def test_a_model_saved_with_int8_observations_plays_and_trains_on(name, algorithm, kind, margin):
    """The second also holds an ``activation_fn`` that it never followed, and a nested net_arch."""
    played = evaluate(SAMPLES / name, "greedy", "mini", rounds=50, workers=1, allow_pickle=True)
    assert played.margin.mean == margin
    game = {"actions": "menu", "menu_size": 4, "lookahead": False}
    envs = kind(1, "mini", **game)
    space = {"observation_space": envs.observation_space}
    for model in (
        algorithm.load(SAMPLES / name, envs, custom_objects=space),
        algorithm.load(SAMPLES / name, kind(1, "mini", dtype="int8", **game)),
    ):
        again = evaluate(from_sb3(model), "greedy", "mini", rounds=50, workers=1)
        assert again.margin.mean == margin
        before = model.policy.parameters_to_vector()
        assert not np.array_equal(model.learn(16).policy.parameters_to_vector(), before)


def test_self_play_gives_each_seat_its_own_return():
    envs = SelfPlayVecEnv(8, actions="menu", reward="margin", **STRICT)
    model = SelfPlayPPO(MoveScoringPolicy, envs, n_steps=48, gamma=1, gae_lambda=1, seed=0)
    _, callback = model._setup_learn(1)
    model.collect_rollouts(envs, callback, model.rollout_buffer, 48)
    for game in range(8):
        ended = envs._batch.final_game(game)
        lead = ended.scores[ended.leader] - ended.scores[1 - ended.leader]
        first, second = model.rollout_buffer.returns[:2, game]
        paid_first = model.rollout_buffer.rewards[0, game]
        assert (first, second) == (lead, -(lead - paid_first))
    with pytest.raises(CasinoError, match="SelfPlayVecEnv"):
        SelfPlayPPO("MlpPolicy", CasinoVecEnv(2), **QUICK).learn(1)


@pytest.mark.slow
def test_a_model_that_trained_on_in_other_processes_does_not_name_its_old_game(tmp_path):
    def games(**switches):
        name = "casino_env:casino_env/Finnish-v0"
        return make_vec_env(name, 1, env_kwargs=switches, vec_env_cls=SubprocVecEnv)

    path = tmp_path / "model.zip"
    first = games(target=11)
    MaskablePPO("MlpPolicy", first, n_steps=8, batch_size=8).learn(8).save(path)
    first.close()
    assert rules_for([path], allow_pickle=True) == Rules(target=11)
    second = games(target=21)
    MaskablePPO.load(path, second).learn(8).save(path)
    second.close()
    with pytest.raises(CasinoError, match="does not know which it last trained on"):
        rules_for([path], allow_pickle=True)
