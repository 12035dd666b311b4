import numpy as np
import pytest
import torch

from casino_agents import evaluate
from casino_agents.networks import NetworkAgent
from casino_agents.training import TrainConfig
from casino_agents.training.algorithms.ppo import PPOLearner
from casino_agents.training.games import TrainingGames
from casino_agents.training.league import League
from casino_env import BatchEnv, CasinoError

SMALL = {"games": 32, "rollout": 8, "minibatch": 128, "layers": [16]}


def test_each_seat_is_paid_its_own_points_in_both_kinds_of_game():
    opponent = {"self": 3, "greedy": 2}
    config = TrainConfig(rules="classic", players=3, reward="points", games=5, opponent=opponent)
    env = TrainingGames(config, League(config, 0, PPOLearner(config).network, sample=True), 0)
    env.begin()
    games = [part.game(index) for part in env._parts for index in range(part._games.count)]
    assert [view.hand for view in env.views(np.arange(5))] == [g.hands[g.to_move] for g in games]
    learners = env.seats.copy()
    paid = np.zeros((5, 3))
    scored = {}
    for steps in range(1, 49):
        rewards, dones = env.step(np.zeros(5, np.int64))
        paid += rewards
        for game in set(np.flatnonzero(dones)) - scored.keys():
            scored[game] = paid[game].copy(), steps
    for index, game in enumerate(games):
        while not game.is_over:  # the menu's first move is greedy's, unless it builds
            menu = env.encoding.menu(game.view(game.to_move))
            answers = index >= 3 and game.to_move != learners[index]
            game.play(next(m for m in menu if not answers or m.verb != "builds"))
        seats = np.ones(3) if index < 3 else np.eye(3)[learners[index]]
        assert list(scored[index][0]) == list(game.scores * seats)
        assert scored[index][1] == 16 * seats.sum()


@pytest.mark.parametrize("network", ["rows", "cards", "tests.agents.users_networks:Central"])
def test_hidden_cards_reach_the_critic_and_never_the_actor(network):
    learner = PPOLearner(TrainConfig(games=32, rollout=8, network=network, hidden_critic=True))
    policy = learner.model.policy
    untrained = [each.clone() for each in policy.parameters()]
    learner.update()
    assert not torch.equal(untrained[-1], list(policy.parameters())[-1])  # which is the critic's
    arguments = policy.module.encoding.arguments()
    batch = BatchEnv(32, **arguments)
    step = batch.reset(seed=0)
    other = BatchEnv(32, **arguments)
    other.reset(options={"states": batch.states().resample(1)})  # the same, but for hidden cards
    turns = policy.module.read(step.observation, step.action_mask != 0)
    true, resampled = (policy.judge(turns, policy.critic.read(b.state())) for b in (batch, other))
    assert torch.equal(true.scores, resampled.scores)
    assert (true.values != resampled.values).all()


def test_a_rollout_is_played_alike_whatever_the_central_critic_is_shown(monkeypatch):
    def rollout(state):
        monkeypatch.setattr(TrainingGames, "state", state)
        torch.manual_seed(0)
        learner = PPOLearner(TrainConfig(**SMALL, hidden_critic=True))
        learner.games.begin()
        played = learner.model.rollout_buffer.play()
        return played.values, played.log_chances

    true_state = TrainingGames.state
    values, log_chances = rollout(true_state)
    other_values, other_log_chances = rollout(lambda games: true_state(games)[::-1])
    assert np.array_equal(log_chances, other_log_chances)
    assert not np.array_equal(values, other_values, equal_nan=True)


def test_past_selves_come_from_across_the_run_and_survive_a_checkpoint():
    config = TrainConfig(**SMALL, steps=6 * 256, pool_share=0.5, pool_size=3)
    learner, weights = PPOLearner(config), []
    for _ in range(6):
        weights.append(learner.network().weights["summary.weight"])
        learner.update()
    resumed = PPOLearner(config, learner.steps)
    resumed.restore(learner.state())
    state = resumed.state()
    assert np.array_equal([state[f"pool.{n}.summary.weight"] for n in range(3)], weights[::2])
    assert "pool.3.summary.weight" not in state


@pytest.mark.slow
def test_the_teacher_alone_teaches_a_network_to_play():
    learner = PPOLearner(TrainConfig(**SMALL, teacher_share=1, learning_rate=0.01))
    learner.model.train = lambda: learner.model.logger.name_to_value.clear()  # no PPO
    learner.model.policy.optimizer.param_groups[0]["lr"] = 0.01
    before = NetworkAgent(learner.network())
    regrets = [learner.update()["regret"] for _ in range(12)]
    assert regrets[-1] < regrets[0] / 2
    assert evaluate(NetworkAgent(learner.network()), before, rounds=200, workers=1).margin.low > 1


def test_a_teacher_without_values_is_refused():
    with pytest.raises(CasinoError, match="must value its moves"):
        PPOLearner(TrainConfig(**SMALL, teacher="greedy", teacher_share=0.1))
