"""Recurrent networks."""

import numpy as np
import pytest
import torch

from casino_agents import evaluate, load
from casino_agents.networks.agents import RecurrentAgent
from casino_agents.training import TrainConfig, resume, train
from casino_agents.training.league import RecurrentPastSelves
from casino_agents.training.learner import Trainee
from casino_env import BatchEnv, CasinoError, CasinoVectorEnv
from tests.agents.users_networks import Remembering

NETWORK = "tests.agents.users_networks:Remembering"
LEAGUE = {"self": 2, "past": 1, "greedy": 1}


def config(**settings):
    small = {"games": 8, "rollout": 20, "minibatch": 40, "evaluations": 1, "evaluation_rounds": 2}
    return TrainConfig(**{"network": NETWORK, "rules": "mini", **small} | settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": "finnish", "rollout": 30},
        {"opponent": LEAGUE, "hidden_critic": True},
        {"algo": "mmd", "actions": "steps"},
        {"network": "rows", "layers": [8], "overlap": False},
    ],
    ids=["self-play", "league", "mmd", "no-memory"],
)
def test_a_minibatch_gives_the_rollouts_own_probabilities_and_values(settings):
    trainee = Trainee(config(**settings))
    trainee.update()  # so that the next rollout begins in the middle of episodes
    model = trainee._learner.model
    model.rollout_buffer.rollout = model.rollout_buffer.play()
    for batch in model.rollout_buffer.get(40):
        values, log_chances, _ = model.policy.evaluate_actions(batch.observations, batch.actions)
        assert batch.old_log_prob.min() < -0.1
        assert torch.allclose(log_chances, batch.old_log_prob, atol=1e-3)
        assert torch.allclose(values, batch.old_values, atol=1e-2)


def test_no_state_crosses_seats_or_episodes(monkeypatch):
    learner = Trainee(config(rules="finnish", players=3, games=4, rollout=50))._learner
    games = learner.games
    games.begin()
    turns = np.zeros((4, 3))  # that each seat has had in its episode
    forward = Remembering.forward
    step = games.step
    checked = []

    def checking(network, observations, masks, states):
        own = turns[range(4), games.seats]
        leaders = network.layout.read(observations, "leader").argmax(dim=1).numpy()
        assert states[:, 2, 0].tolist() == own.tolist()
        assert (states[:, 2, 1].numpy() == leaders)[own > 0].all()
        assert not states[own == 0].any()
        checked.append(own.max())
        return forward(network, observations, masks, states)

    def counting(actions):
        turns[range(4), games.seats] += 1
        rewards, dones = step(actions)
        turns[dones] = 0
        return rewards, dones

    monkeypatch.setattr(Remembering, "forward", checking)
    monkeypatch.setattr(games, "step", counting)
    for _ in range(2):
        learner.model.rollout_buffer.play()
    assert (len(checked), max(checked), checked.count(0)) == (102, 15, 10)


def test_it_learns_through_time():
    learner = Trainee(config(rules="finnish"))._learner
    learner.games.begin()
    rollouts = learner.model.rollout_buffer
    rollout = rollouts.play()
    start = rollout.start[0].requires_grad_()
    rollouts.rollout = rollout._replace(start=(start, np.zeros(8, bool)))
    rollouts._replay(np.arange(8)).values[-8:].sum().backward()
    assert (start.grad.abs().sum(dim=(2, 3)) > 0).sum(dim=1).tolist() == [1] * 8  # one seat's


def test_a_past_self_keeps_its_episode_though_another_is_drawn():
    first, second = (Trainee(config(seed=seed)).network() for seed in (0, 1))
    selves = RecurrentPastSelves(2, first, sample=False)
    selves.renew(first, 0.0)
    step = BatchEnv(16, **first.encoding.arguments()).reset(0)
    seen = step.observation, step.action_mask
    states = selves.initial_state(16)
    while not selves.initial_state(1)[0, 0]:
        selves.renew(second, 0.5)
    _, after = selves.act_with_state(*seen, states)
    _, wanted = RecurrentAgent(first).act_with_state(*seen, first.initial_state(16))
    assert np.array_equal(after[:, 1:], wanted.reshape(16, -1))


def test_a_recurrent_run_resumes_and_is_an_agent(tmp_path):
    train(config(opponent=LEAGUE, steps=300), tmp_path)
    run = resume(tmp_path, steps=600, allow_pickle=True)
    agent = load(run.folder, allow_pickle=True)
    played = evaluate(agent, "greedy", rounds=2, seed=1_000_003, workers=1)
    assert played.margin == run.margins["greedy"]
    pool = CasinoVectorEnv(4, "mini", opponent={agent: 1, "greedy": 1})
    pool.reset(seed=0)
    assert any(pool.step(pool.sample_actions())[2].any() for _ in range(20))


@pytest.mark.parametrize(
    "settings", [{"algo": "dqn"}, {"algo": "dmc"}, {"algo": "expert"}, {"teacher_share": 0.1}]
)
def test_other_learners_refuse_a_memory(settings):
    with pytest.raises(CasinoError, match=r"choose ppo or mmd|teaches no memory"):
        TrainConfig(network=NETWORK, **settings)
