import numpy as np
import pytest
import torch

from casino_agents import evaluate
from casino_agents.networks import NetworkAgent
from casino_agents.training import TrainConfig
from casino_agents.training.algorithms.ppo import PPOLearner
from casino_agents.training.games import HIDDEN_SIZE, TrainingGames
from casino_env import CasinoError

SMALL = {"games": 32, "rollout": 8, "minibatch": 128, "layers": [16]}


def mixed_games(hidden):
    game = {"rules": "classic", "players": 3, "actions": "menu", "episode": "round"}
    env = TrainingGames(3, 2, "greedy", hidden=hidden, reward="points", **game)
    env.seed(0)
    return env


def test_each_seat_is_paid_its_own_points_in_both_kinds_of_game():
    env, paid, steps, scored = mixed_games(False), np.zeros((5, 3)), np.zeros(5, int), {}
    env.reset()
    games = [part.game(index) for part in env._parts for index in range(part._games.count)]
    learners = env.seats.copy()
    while len(scored) < 5:
        dones = env.step(np.zeros(5, np.int64))[2]
        paid += env.seat_rewards
        steps += 1
        for game in set(np.flatnonzero(dones)) - scored.keys():
            scored[game] = paid[game].copy(), steps[game]
    for index, game in enumerate(games):
        while not game.is_over:  # the menu's first move is greedy's, unless it builds
            menu = env.encoding.menu(game.view(game.to_move))
            answers = index >= 3 and game.to_move != learners[index]
            game.play(next(m for m in menu if not answers or m.verb != "builds"))
        seats = np.ones(3) if index < 3 else np.eye(3)[learners[index]]
        assert list(scored[index][0]) == list(game.scores * seats)
        assert scored[index][1] == 16 * seats.sum()


def test_the_critic_is_shown_the_next_hand_and_all_other_hands():
    env, plain = mixed_games(True), mixed_games(False)
    observations = env.reset()
    assert np.array_equal(observations[:, HIDDEN_SIZE:], plain.reset())
    games = [part.game(index) for part in env._parts for index in range(part._games.count)]
    for game, view, seen in zip(games, env.views(np.arange(5)), observations, strict=True):
        assert view.hand == game.hands[game.to_move]
        following, last = (game.hands[(game.to_move + step) % 3] for step in (1, 2))
        for counts, cards in zip(
            seen[:HIDDEN_SIZE].reshape(2, -1), (following, following + last), strict=True
        ):
            assert list(counts[:16]) == list(np.bincount([c // 4 for c in cards], minlength=16))
            assert counts[16] == sum(card.suit == "S" for card in cards)


def test_hidden_cards_reach_the_critic_and_never_the_actor():
    learner = PPOLearner(TrainConfig(**SMALL, hidden_critic=True))
    learner.update()
    seen = torch.as_tensor(learner.env.reset())
    other = torch.cat([seen[:, :HIDDEN_SIZE].roll(1, 0), seen[:, HIDDEN_SIZE:]], dim=1)
    (odds, values), (same, others) = map(learner.model.policy._judge, (seen, other))
    assert torch.equal(odds, same)
    assert (values != others).all()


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
