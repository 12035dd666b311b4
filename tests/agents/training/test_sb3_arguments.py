"""Whatever Stable-Baselines3's interfaces accept takes effect, or is refused by name."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as masked_evaluation
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecCheckNan,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

from casino_agents import evaluate, from_sb3, load
from casino_agents.networks import NetworkAgent
from casino_agents.registry import rules_for
from casino_agents.training import CasinoVecEnv, MoveScoringPolicy, SelfPlayPPO, SelfPlayVecEnv
from casino_env import BatchEnv, CasinoEnv, CasinoError, Game, IllegalMove, MaskInObservation, Rules

QUICK = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0}
TINY_DQN = {"buffer_size": 8}
MENU = {"actions": "menu", "episode": "round", "reward": "margin"}
BOTH = pytest.mark.parametrize("kind", [CasinoVecEnv, SelfPlayVecEnv])

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning",
    "ignore:.*forfeits the episode",
    "ignore:.*nvironment is .* wrapped",
    "ignore:Training and eval env",
)


@pytest.mark.parametrize(
    ("algorithm", "policy", "settings"),
    [
        (MaskablePPO, MoveScoringPolicy, QUICK),
        (PPO, "MlpPolicy", QUICK),
        (DQN, "MlpPolicy", TINY_DQN),
    ],
)
def test_a_single_agent_algorithm_is_refused_on_self_play(algorithm, policy, settings):
    envs = VecNormalize(SelfPlayVecEnv(2, **MENU))
    model = algorithm(policy, envs, **settings)
    with pytest.raises(CasinoError, match=r"mixes the seats' returns.*SelfPlayPPO"):
        model.learn(1)
    model._last_obs = envs.reset()  # as in a loaded model that goes on without a reset
    with pytest.raises(CasinoError, match="mixes the seats' returns"):
        model.learn(1, reset_num_timesteps=False)


@pytest.mark.parametrize(
    ("wrap", "harm"),
    [(VecMonitor, "adds up all seats"), (lambda e: VecFrameStack(e, 2), "the others' hands")],
)
def test_a_wrapper_that_mixes_the_seats_is_refused(wrap, harm):
    wrap(CasinoVecEnv(2)).reset()
    envs = SelfPlayVecEnv(2, **MENU)
    with pytest.raises(CasinoError, match=harm):
        VecCheckNan(wrap(envs)).reset()
    envs.reset()
    with pytest.raises(CasinoError, match=harm):
        wrap(envs).step(np.zeros(2, int))


class Changed(VecEnvWrapper):
    def __init__(self, venv, change):
        super().__init__(venv)
        self.change = change

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, *rest = self.venv.step_wait()
        return observations, self.change(rewards), *rest


class Blurred(Changed):
    """It shows each seat a trace of the last mover's observation, in a space like the games'."""

    last = 0

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        blurred = np.maximum(observations, self.last)
        self.last = observations.copy()
        observations[:] = blurred
        return observations, *rest


class Cut(Changed):
    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards, ~dones, infos


@pytest.mark.parametrize(("wrapper", "harm"), [(Blurred, "observations"), (Cut, "where episodes")])
def test_self_play_refuses_an_unknown_wrapper_by_what_it_does(wrapper, harm):
    envs = wrapper(SelfPlayVecEnv(2, **MENU), None)
    with pytest.raises(CasinoError, match=f"{wrapper.__name__} on a SelfPlayVecEnv changes {harm}"):
        SelfPlayPPO(MoveScoringPolicy, envs, **QUICK).learn(1)


@pytest.mark.parametrize("game", [MENU, {"history": "deal", "rules": "mini"}], ids=str)
def test_self_play_lets_a_harmless_wrapper_through_beside_a_normaliser(game):
    envs = VecNormalize(Changed(SelfPlayVecEnv(2, **game), lambda rewards: rewards), clip_reward=1)
    model = SelfPlayPPO("MlpPolicy", envs, policy_kwargs={"net_arch": []}, **QUICK).learn(32)
    assert np.isfinite(model.rollout_buffer.returns).all()


def test_outside_self_play_ppo_an_unknown_wrapper_must_say_that_it_keeps_seats_apart():
    games = SelfPlayVecEnv(2, **MENU)
    games.reset()
    with pytest.raises(CasinoError, match="keeps_seats_apart"):
        Blurred(games, None).step(np.zeros(2, int))
    declared = type("Declared", (Changed,), {"keeps_seats_apart": True})(games, np.ones_like)
    assert declared.step(np.zeros(2, int))[1].tolist() == [1, 1]


def test_an_evaluation_on_self_play_scores_seat_0():
    envs = SelfPlayVecEnv(4, "mini", **MENU)
    model = SelfPlayPPO(MoveScoringPolicy, envs, **QUICK)
    found, _ = masked_evaluation(model, envs, n_eval_episodes=4, return_episode_rewards=True)
    scores = [envs._batch.final_game(game).scores for game in range(4)]
    assert found == [own - other for own, other in scores]
    assert any(found)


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
    for change in (lambda rewards: rewards + 1, np.sign):
        with pytest.raises(CasinoError, match="only the seat that acted"):
            first_returns(lambda envs, change=change: Changed(envs, change))


@pytest.mark.parametrize(
    "make",
    [
        lambda **k: CasinoVecEnv(2, **k),
        lambda **k: SelfPlayVecEnv(2, **k),
        lambda **k: make_vec_env("casino_env/Finnish-v0", env_kwargs=k),
        lambda **k: DummyVecEnv([lambda: MaskInObservation(CasinoEnv(**k))]),
    ],
)
def test_a_buffer_keeps_normalised_observations_whole_and_int8_is_refused(make):
    envs = VecNormalize(make())
    seen = envs.reset()
    if isinstance(seen, dict):
        assert {part.dtype for part in envs.observation_space.values()} == {np.dtype("float32")}
    else:
        buffer = RolloutBuffer(1, envs.observation_space, envs.action_space, n_envs=envs.num_envs)
        buffer.observations[0] = seen
        assert np.array_equal(buffer.observations[0], seen)
    with pytest.raises(CasinoError, match='without dtype="int8"'):
        VecNormalize(make(dtype="int8")).reset()
    VecNormalize(make(dtype="int8"), norm_obs=False).reset()


def test_a_models_normalisation_is_applied_or_its_lack_is_named(tmp_path):
    envs = VecNormalize(CasinoVecEnv(2, **MENU))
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
    with pytest.raises(CasinoError, match="normalize=stats"):
        load(zipped, allow_pickle=True)
    reloaded = [MaskablePPO.load(zipped), MaskablePPO.load(zipped, CasinoVecEnv(2, **MENU))]
    for each in reloaded:
        with pytest.raises(CasinoError, match="normalize=stats"):
            from_sb3(each)
        agent = from_sb3(each, normalize=tmp_path / "stats.pkl")
        assert np.array_equal(agent.act_batch(*step[:2]), wanted)
    model.policy.save(tmp_path / "policy")
    policies = [each.policy for each in (model, *reloaded)]
    for policy in (*policies, MoveScoringPolicy.load(tmp_path / "policy")):
        with pytest.raises(CasinoError, match="behind VecNormalize"):
            policy.to_network(envs.encoding)
    with pytest.raises(CasinoError, match="reads plain observations"):
        model.policy.start_from("net")
    for wrong, cause in (
        (VecNormalize(CasinoVecEnv(2, **MENU)), "is new"),
        (VecNormalize(CasinoVecEnv(2)), "of other observations"),
        (VecNormalize(CasinoVecEnv(2, **MENU), norm_obs=False), "needs the statistics"),
    ):
        with pytest.raises(CasinoError, match=cause):
            from_sb3(model, normalize=wrong)


def test_an_off_policy_model_loaded_into_plain_games_still_needs_its_statistics(tmp_path):
    def games():
        return CasinoVecEnv(2, "mini", illegal="forfeit")

    DQN("MlpPolicy", VecNormalize(games()), **TINY_DQN).learn(8).save(tmp_path / "model")
    with pytest.raises(CasinoError, match="needs the statistics"):
        from_sb3(DQN.load(tmp_path / "model", games()))


def test_a_model_whose_rewards_alone_were_normalised_needs_no_statistics(tmp_path):
    envs = VecNormalize(CasinoVecEnv(2, "mini", **MENU), norm_obs=False)
    MaskablePPO(MoveScoringPolicy, envs, **QUICK).learn(32).save(tmp_path / "model.zip")
    model = MaskablePPO.load(tmp_path / "model.zip", envs.venv)
    step = BatchEnv(16, "mini", **MENU).reset(0)
    exported = NetworkAgent(model.policy.to_network(envs.encoding))
    saved = load(tmp_path / "model.zip", allow_pickle=True)
    assert np.array_equal(saved.act_batch(*step[:2]), exported.act_batch(*step[:2]))
    with pytest.raises(CasinoError, match="takes no normalize"):
        from_sb3(model, normalize=VecNormalize(envs.venv))


def test_a_saved_model_knows_the_rules_that_it_last_trained_on(tmp_path):
    path = tmp_path / "model.zip"
    small = {"policy_kwargs": {"net_arch": []}} | QUICK
    MaskablePPO("MlpPolicy", gymnasium.make("casino_env/Classic-v0"), **small).save(path)
    assert rules_for([path], allow_pickle=True) == Rules.preset("classic")
    MaskablePPO.load(path, CasinoVecEnv(2, "spade", episode="round")).learn(32).save(path)
    assert rules_for([path], allow_pickle=True) == Rules.preset("spade")


def test_an_agent_refuses_observations_of_another_layout_or_game():
    agent = from_sb3(MaskablePPO(MoveScoringPolicy, CasinoVecEnv(1, "classic", **MENU)))
    for rules in ("finnish", "spade"):
        with pytest.raises(CasinoError, match="cannot read these observations"):
            agent.act_batch(*BatchEnv(8, rules, **MENU).reset(0)[:2])


@pytest.mark.parametrize(
    ("algorithm", "policy", "settings"),
    [(MaskablePPO, MoveScoringPolicy, {}), (PPO, "MlpPolicy", {}), (DQN, "MlpPolicy", TINY_DQN)],
)
def test_an_agent_refuses_to_play_by_nan(algorithm, policy, settings):
    model = algorithm(policy, CasinoVecEnv(1, "mini", **MENU), **settings)
    for weights in model.policy.parameters():
        weights.data.fill_(np.nan)
    with pytest.raises(CasinoError, match="NaN"):
        from_sb3(model).act_batch(*BatchEnv(2, "mini", **MENU).reset(0)[:2])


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
        (PPO("MlpPolicy", gymnasium.wrappers.NormalizeObservation(CasinoEnv())), "rescaled"),
        (PPO("MlpPolicy", CasinoEnv()).policy, "only the model"),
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
        {"features_extractor_kwargs": {"features_dim": 8}},
        {"normalize_images": False},
        {"optimizer_kwargs": {"lr": 0.1}},
        {"net_arch": [{"pi": [8]}]},
        {"net_arch": [2.5]},
        {"hidden_size": -1},
        {"log_std_init": 0},
    ],
    ids=str,
)
def test_a_setting_that_the_policy_cannot_follow_is_refused(setting):
    with pytest.raises(CasinoError, match=next(iter(setting))):
        policy_with(**setting)


@pytest.mark.parametrize(
    ("net_arch", "rows", "summary"),
    [({"pi": [8, 4], "vf": [5, 6]}, [8, 4], [5, 6]), ([], [], [64]), (None, [96, 48], [64])],
)
def test_net_arch_sets_the_layers_in_any_of_its_forms(net_arch, rows, summary, tmp_path):
    policy_with(net_arch=net_arch).save(tmp_path / "policy")
    policy = MoveScoringPolicy.load(tmp_path / "policy")
    assert [layer.out_features for layer in policy.rows.layers] == [*rows, 2]
    assert [layer.out_features for layer in policy.rows.summary_value[::2]] == [*summary, 1]
    assert len(policy.to_network(CasinoEnv(**MENU).encoding).weights) == 2 * len(rows) + 3


@pytest.mark.parametrize("make", [lambda: CasinoVecEnv(8), lambda: Monitor(CasinoEnv())])
def test_the_plain_evaluation_callback_is_refused_and_told_of_the_maskable_one(make):
    callback = EvalCallback(make(), eval_freq=16, n_eval_episodes=1, verbose=0)
    with pytest.raises(IllegalMove, match="MaskableEvalCallback"):
        MaskablePPO("MlpPolicy", CasinoVecEnv(2), **QUICK).learn(32, callback)


def test_an_algorithm_that_does_not_mask_is_refused_unless_forfeits_are_asked_for():
    with pytest.raises(IllegalMove, match="MaskablePPO"):
        PPO("MlpPolicy", CasinoVecEnv(2, "mini"), **QUICK).learn(32)
    model = PPO("MlpPolicy", CasinoVecEnv(2, "mini", illegal="forfeit"), **QUICK).learn(32)
    assert len(model.ep_info_buffer) > 16


@BOTH
def test_options_count_for_the_next_reset_only(kind):
    envs, game = kind(2, **({"seat": 0} if kind is CasinoVecEnv else {})), Game(seed=4)
    envs.set_options([{}, {"game": game}])
    wanted = envs.encoding.observe(game.view(0))
    assert [np.array_equal(seen, wanted[0]) for seen in envs.reset()] == [False, True]
    assert np.array_equal(envs.reset_infos[1]["action_mask"], wanted[1])
    assert not np.array_equal(envs.reset()[1], wanted[0])
    for name in ("states", "reset_mask"):
        envs.set_options({name: 1})
        with pytest.raises(CasinoError, match=f"no reset option '{name}'"):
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
def test_observations_outlive_the_next_step(kind):
    with pytest.raises(CasinoError, match="copy=False"):
        kind(2, copy=False)
    envs = kind(2, **MENU)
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
