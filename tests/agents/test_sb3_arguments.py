"""Whatever Stable-Baselines3's interfaces accept takes effect, or is refused by name."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecMonitor, VecNormalize

from casino_agents import evaluate, from_sb3, load
from casino_agents.training import CasinoVecEnv, MoveScoringPolicy, SelfPlayPPO, SelfPlayVecEnv
from casino_env import BatchEnv, CasinoEnv, CasinoError, Game, MaskInObservation

QUICK = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0}
MENU = {"actions": "menu", "episode": "round", "reward": "margin"}
BOTH = pytest.mark.parametrize("kind", [CasinoVecEnv, SelfPlayVecEnv])

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore:.*forfeits the episode", "ignore:.*nvironment is .* wrapped"
)


@pytest.mark.parametrize(
    ("algorithm", "policy"), [(MaskablePPO, MoveScoringPolicy), (PPO, "MlpPolicy")]
)
def test_a_single_agent_algorithm_is_warned_off_self_play(algorithm, policy):
    with pytest.warns(UserWarning, match="mixes the seats' returns.*SelfPlayPPO"):
        algorithm(policy, SelfPlayVecEnv(2, **MENU), **QUICK).learn(1)


@pytest.mark.parametrize(
    ("wrap", "harm"),
    [(VecMonitor, "adds up all seats"), (lambda e: VecFrameStack(e, 2), "the hands")],
)
def test_a_wrapper_that_mixes_the_seats_gets_a_warning(wrap, harm):
    wrap(CasinoVecEnv(2)).reset()
    with pytest.warns(UserWarning, match=harm):
        wrap(SelfPlayVecEnv(2)).reset()


class Changed(VecEnvWrapper):
    def __init__(self, venv, change):
        super().__init__(venv)
        self.change = change

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, *rest = self.venv.step_wait()
        return observations, self.change(rewards), *rest


class Returns(BaseCallback):
    def _on_step(self):
        return True

    def _on_rollout_end(self):
        self.seen = self.model.rollout_buffer.returns.copy()


def first_returns(wrap):
    """As a callback sees them: those of the leader's first move and the reply, in whole rounds."""
    envs, seen = wrap(SelfPlayVecEnv(4, **MENU)), Returns()
    settings = QUICK | {"n_steps": 48, "gamma": 1, "gae_lambda": 1}
    model = SelfPlayPPO(MoveScoringPolicy, envs, **settings).learn(1, seen)
    ends = map(envs.unwrapped._batch.final_game, range(4))
    assert np.array_equal(seen.seen.T.ravel(), model.rollout_buffer.returns.ravel())
    return seen.seen[0], np.array(
        [end.scores[end.leader] - end.scores[1 - end.leader] for end in ends]
    )


def test_callbacks_see_each_seats_own_returns_as_reward_wrappers_made_them():
    returns, leads = first_returns(lambda envs: envs)
    assert (returns.tolist(), leads.any()) == (leads.tolist(), True)
    assert first_returns(lambda envs: Changed(envs, lambda r: 100 * r))[0] == pytest.approx(
        100 * leads
    )

    def halved(envs):
        envs = VecNormalize(envs, training=False, norm_obs=False)
        envs.ret_rms.var = 4.0
        return envs

    assert first_returns(halved)[0] == pytest.approx(leads / 2)
    with pytest.warns(UserWarning, match="reaches only the seat that acted"):
        assert first_returns(lambda envs: Changed(envs, lambda r: r + 1))[0] == pytest.approx(
            leads + 24
        )


@pytest.mark.parametrize(
    "make", [lambda **k: CasinoVecEnv(2, **k), lambda **k: SelfPlayVecEnv(2, **k),
             lambda **k: make_vec_env("casino_env/Finnish-v0", env_kwargs=k)]
)  # fmt: skip
def test_normalising_into_integers_gets_a_warning(make):
    with pytest.warns(UserWarning, match='dtype="float32"'):
        VecNormalize(make()).reset()
    VecNormalize(make(), norm_obs=False).reset()
    assert VecNormalize(make(dtype="float32")).observation_space.dtype == np.float32


def test_a_models_normalisation_is_applied_or_its_lack_is_named(tmp_path):
    envs = VecNormalize(CasinoVecEnv(2, dtype="float32", **MENU))
    model, step = (
        MaskablePPO(MoveScoringPolicy, envs, **QUICK).learn(32),
        BatchEnv(64, **MENU).reset(0),
    )
    normalised = envs.normalize_obs(step.observation)
    wanted = model.predict(normalised, action_masks=step.action_mask, deterministic=True)[0]
    with torch.no_grad():  # the rows tell which are legal, even when normalised
        values = [
            model.policy._judge(torch.tensor(normalised), m)[1] for m in (None, step.action_mask)
        ]
    assert torch.equal(*values)
    model.save(zipped := tmp_path / "model.zip")
    envs.save(tmp_path / "stats.pkl")
    saved = load(f"{zipped}:normalize={tmp_path / 'stats.pkl'}", allow_pickle=True)
    for agent in (from_sb3(model), copy.deepcopy(from_sb3(model)), saved):
        assert np.array_equal(agent.act_batch(*step[:2]), wanted)
    with pytest.warns(UserWarning, match="normalize="):
        assert not np.array_equal(load(zipped, allow_pickle=True).act_batch(*step[:2]), wanted)
    with pytest.warns(UserWarning, match="normalised observations"):
        model.policy.to_network(envs.encoding)


@pytest.mark.parametrize("keys", [(), ("obs", "mask")])
def test_a_model_trained_behind_mask_in_observation_plays_as_it_predicts(keys):
    env = MaskInObservation(CasinoEnv(seat=0, **MENU), *keys)
    model = MaskablePPO("MultiInputPolicy", env, seed=0)
    for seed in range(5):
        seen, info = env.reset(seed=seed)
        action = model.predict(seen, action_masks=info["action_mask"], deterministic=True)[0]
        game = env.unwrapped.game
        assert from_sb3(model).choose(game.view(0)) == env.unwrapped.menu()[action]


def test_from_sb3_plays_quantile_networks_and_says_at_once_what_it_cannot_play():
    model = QRDQN("MlpPolicy", CasinoEnv("mini"), buffer_size=8, policy_kwargs={"n_quantiles": 2})
    assert evaluate(from_sb3(model), "greedy", "mini", rounds=2).deals == 2
    for model, cause in (
        (MaskablePPO("MlpPolicy", VecFrameStack(CasinoVecEnv(1), 2)), "a wrapper that stacks"),
        (RecurrentPPO("MlpLstmPolicy", CasinoEnv()), "recurrent"),
        (PPO("MlpPolicy", gymnasium.make("Pendulum-v1")), "actions are Discrete"),
    ):
        with pytest.raises(CasinoError, match=cause):
            from_sb3(model)


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (lambda env: gymnasium.wrappers.FrameStackObservation(env, 2), "a wrapper that stacks"),
        (gymnasium.wrappers.NormalizeObservation, "has rescaled"),
        (MaskInObservation, "leave out MaskInObservation"),
    ],
)
def test_the_move_scoring_policy_names_the_wrapper_that_it_cannot_read(wrap, cause):
    with pytest.raises(CasinoError, match=cause):
        MaskablePPO(MoveScoringPolicy, wrap(CasinoEnv(**MENU)))


def policy_with(**settings):
    return MaskablePPO(MoveScoringPolicy, CasinoVecEnv(1, **MENU), policy_kwargs=settings).policy


@pytest.mark.parametrize(
    "setting",
    [
        {"activation_fn": torch.nn.Tanh},
        {"features_extractor_class": type("Own", (FlattenExtractor,), {})},
        {"ortho_init": True},
        {"share_features_extractor": False},
    ],
    ids=str,
)
def test_a_setting_that_the_policy_cannot_follow_gets_a_warning(setting):
    with pytest.warns(UserWarning, match=f"{next(iter(setting))} does nothing"):
        policy_with(**setting)


@pytest.mark.parametrize(
    ("net_arch", "rows", "summary"),
    [({"pi": [8, 4], "vf": [5, 6]}, [8, 4], [5, 6]), ([], [], [64]), (None, [96, 48], [64])],
)
def test_net_arch_sets_the_layers_in_any_of_its_forms(net_arch, rows, summary, tmp_path):
    policy_with(net_arch=net_arch).save(tmp_path / "policy")
    policy = MoveScoringPolicy.load(tmp_path / "policy")
    assert [layer.out_features for layer in policy.layers] == [*rows, 2]
    assert [layer.out_features for layer in policy.summary_value[::2]] == [*summary, 1]
    assert len(policy.to_network(CasinoEnv(**MENU).encoding).weights) == 2 * len(rows) + 3


def test_forfeits_under_the_plain_evaluation_callback_name_the_maskable_one():
    callback = EvalCallback(CasinoVecEnv(2), eval_freq=16, n_eval_episodes=2, verbose=0)
    with pytest.warns(UserWarning, match="MaskableEvalCallback"):
        MaskablePPO("MlpPolicy", CasinoVecEnv(2), **QUICK).learn(32, callback)


@BOTH
def test_options_count_for_the_next_reset_only(kind):
    envs, game = kind(2, **({"seat": 0} if kind is CasinoVecEnv else {})), Game(seed=4)
    envs.set_options([{}, {"game": game}])
    wanted = envs.encoding.observe(game.view(0))
    assert [np.array_equal(seen, wanted[0]) for seen in envs.reset()] == [False, True]
    assert np.array_equal(envs.reset_infos[1]["action_mask"], wanted[1])
    assert not np.array_equal(envs.reset()[1], wanted[0])
    envs.set_options({"leader": 1})
    with pytest.warns(UserWarning, match="'leader' does nothing"):
        envs.reset()


@BOTH
def test_every_render_mode_works(kind, capsys):
    for mode in ("rgb_array", "ansi", "human"):
        (envs := kind(2, render_mode=mode)).reset()
        frame = envs.render()
        if mode == "rgb_array":
            assert frame.shape == (1280, 960, 3)
        elif mode == "ansi":
            assert "Round 1" in envs.env_method("render", indices=1)[0]
    assert capsys.readouterr().out.count("Round 1") == 2


@BOTH
def test_observations_outlive_the_next_step_whatever_copy_says(kind):
    with pytest.warns(UserWarning, match="copy=False does nothing"):
        envs = kind(2, copy=False, **MENU)
    assert not np.shares_memory(envs.reset(), envs.step(np.zeros(2, int))[0])
    with pytest.raises(CasinoError, match="same step"):
        kind(2, autoreset_mode="NextStep")


def test_a_vec_env_has_a_pool_that_can_be_replaced_behind_wrappers():
    pool, teams = {"greedy": 0, "random": 1}, {"players": 4, "teams": True}
    env = CasinoVecEnv(
        2, opponent=pool, partner="counter", episode="round", actions="menu", **teams
    )
    wrapped = VecMonitor(env)
    wrapped.reset()
    wrapped.env_method("set_opponents", {"greedy": 1})
    places = [wrapped.step(np.zeros(2, int))[3][0]["opponent"] for _ in range(14)]
    assert places == [1] * 12 + [0] * 2
    with pytest.raises(CasinoError, match="share one pool"):
        wrapped.env_method("set_opponents", "greedy", indices=[0])


@pytest.mark.parametrize("history", ["deal", "round"])
def test_a_model_that_reads_history_is_played_with_it(history):
    env = CasinoVecEnv(1, "mini", history=history)
    agent = from_sb3(MaskablePPO("MlpPolicy", env, policy_kwargs={"net_arch": []}))
    assert evaluate(agent, "greedy", "mini", rounds=2).deals == 2
    assert agent.encoding == env.encoding
