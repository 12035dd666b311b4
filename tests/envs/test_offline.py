"""Records as arrays: the same as the AEC environment gives."""

import random

import numpy as np
import pytest

import casino_env
from casino_env import CasinoError, Game, Rules
from casino_env.envs.offline import records_to_arrays
from casino_env.records import Record, read_records, write_records
from tests.helpers import FAMILY_SEEDS, ROOT, lively_move, random_switches, run_python

SAMPLE = ROOT / "tests" / "samples" / "records-v1.jsonl"


def live_rows(env, seed):
    """Play an episode. Gives a row for each action, with the reward that `last()` showed next."""
    env.reset(seed=seed)
    rng, rows, latest, planned = random.Random(seed), [], {}, []
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        if agent in latest:
            latest[agent]["reward"] += reward
        opening_reward = 0 if agent in latest else reward
        if terminated or truncated:
            env.step(None)
            continue
        while not planned:
            move = lively_move(env.game, rng)
            if env.encoding.actions == "menu" and move not in env.menu():
                move = env.menu()[0]
            planned = env.actions_for(move)
        latest[agent] = seen | {"seat": int(agent[-1]), "action": planned.pop(0), "episode": seed}
        latest[agent]["reward"] = opening_reward
        rows.append(latest[agent])
        env.step(latest[agent]["action"])
    return rows


@pytest.mark.parametrize("actions", ["steps", "menu"])
@pytest.mark.parametrize("seed", [*range(9), *FAMILY_SEEDS])
def test_arrays_are_what_the_environment_gave(tmp_path, actions, seed):
    arguments = {"actions": actions, "reward": ("win", "points", "margin")[seed // 3 % 3]}
    rules, episode = Rules.from_dict(random_switches(seed)), ("round", "match")[seed % 2]
    env = casino_env.env(rules, episode=episode, max_rounds=2, illegal="raise", **arguments)
    rows, games = [], []
    for number in range(2):
        rows += live_rows(env, number)
        games.append(env.game)
    write_records(tmp_path / "games.jsonl", games)
    data = records_to_arrays(tmp_path / "games.jsonl", gamma=0.9, **arguments)

    assert (len(data), data.skipped, data.encoding) == (len(rows), 0, env.encoding)
    names = "observation", "action_mask", "action", "seat", "episode"
    arrays = data.observations, data.masks, data.actions, data.seats, data.episodes
    for name, array in zip(names, arrays, strict=True):
        assert np.array_equal(array, [row[name] for row in rows]), name
    assert data.finished.tolist() == [games[row["episode"]].is_over for row in rows]
    assert np.allclose(data.rewards, [row["reward"] for row in rows])
    for index, row in enumerate(rows):
        own = row["seat"], row["episode"]
        later = [r["reward"] for r in rows[index:] if (r["seat"], r["episode"]) == own]
        assert data.returns[index] == pytest.approx(later @ 0.9 ** np.arange(len(later)), abs=1e-5)


def test_first_returns_in_points_are_the_score_sheet():
    data = records_to_arrays(next(read_records(SAMPLE)), reward="points")
    assert data.returns[data.seats == 0][0] == 4
    assert data.returns[data.seats == 1][0] == 17


def test_a_seats_rewards_include_what_it_was_paid_before_its_first_move():
    rules = Rules.preset("finnish", rounds=1)
    games = (Game(rules, seed) for seed in range(99))
    game = next(g for g in games if "TD" in str(g.table) and "TD" in str(list(g.legal_moves())))
    game.play(next(move for move in game.legal_moves() if "TD" in str(move)))
    while not game.is_over:
        game.play(next(game.legal_moves()))
    data = records_to_arrays(game, reward="margin")
    margin = game.scores[1] - game.scores[0]
    assert data.rewards[data.seats == 1].sum() == data.returns[data.seats == 1][0] == margin


def test_one_agent_keeps_the_rows_of_its_seats():
    record = list(read_records(SAMPLE))[1]
    everyone = records_to_arrays(record, reward="margin", gamma=0.9)
    data = records_to_arrays([record.game, record], reward="margin", gamma=0.9, agent="b")
    own = everyone.seats % 2 == 1
    assert np.array_equal(data.observations, everyone.observations[own])
    assert np.array_equal(data.returns, everyone.returns[own])
    assert set(data.episodes) == {1}


def test_an_unfinished_game_is_kept_and_marked():
    record = list(read_records(SAMPLE))[2]
    data = records_to_arrays(record, actions="menu")
    assert (len(data), data.finished.any(), data.returns.any()) == (5, False, False)
    empty = records_to_arrays(record.start())
    assert empty.observations.shape == (0, empty.encoding.layout.size)


def test_a_move_off_a_cut_menu_is_played_and_paid_but_has_no_row():
    rules = Rules.preset("finnish", rounds=1)
    game, encoding = Game(rules, seed=0), casino_env.Encoding(rules, "menu", menu_size=8)
    for _ in range(16):
        game.play(f"{game.hands[game.to_move][0]} trails")
    menu = encoding.menu(game.view(game.to_move))
    game.play(next(move for move in game.legal_moves() if move not in menu))
    while not game.is_over:
        game.play(encoding.menu(game.view(game.to_move))[0])
    arguments = {"actions": "menu", "menu_size": 8, "reward": "points"}
    with pytest.warns(UserWarning, match="did not fit on a menu of 8.*: 1"):
        data = records_to_arrays(game, **arguments)
    assert (len(data), data.skipped) == (47, 1)
    assert tuple(data.returns[:2]) == game.scores
    assert tuple(np.bincount(data.seats, data.rewards)) == game.scores
    with pytest.raises(CasinoError, match=r"record 1, move 17: .* did not fit on the menu"):
        records_to_arrays(game, off_menu="raise", **arguments)


@pytest.mark.parametrize(
    ("source", "arguments", "cause"),
    [
        (SAMPLE, {}, "record 2 is of classic .* each set of rules on its own"),
        ([], {}, "no record"),
        (3, {}, "give a record file"),
        (None, {"agent": "Eino"}, "no record has an agent 'Eino'.*Aino"),
        (None, {"gamma": float("nan")}, "gamma"),
        (None, {"reward": "score"}, "unknown reward"),
        (None, {"off_menu": "ignore"}, "off the menu"),
    ],
)
def test_bad_input_is_refused(source, arguments, cause):
    if source is None:
        source = Record.from_json(SAMPLE.read_text().splitlines()[0])
    with pytest.raises(CasinoError, match=cause):
        records_to_arrays(source, **arguments)


@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_each_row_leads_to_its_seats_next_observation_or_to_the_end(actions):
    games = [Game(Rules.preset("classic", players=3, rounds=1), seed) for seed in (0, 1)]
    for game, length in zip(games, (48, 10), strict=True):
        for _ in range(length):
            game.play(list(game.legal_moves())[-1])
    data = records_to_arrays(games, actions=actions)
    for episode, game in enumerate(games):
        for seat in range(3):
            *rows, last = np.flatnonzero((data.episodes == episode) & (data.seats == seat))
            following = [*rows[1:], last]
            assert np.array_equal(data.next_observations[rows], data.observations[following])
            assert np.array_equal(data.next_masks[rows], data.masks[following])
            final, _ = data.encoding.observe(game.view(seat))
            assert np.array_equal(data.next_observations[last], final)
            assert not data.next_masks[last].any()
            assert (data.terminated[last], data.truncated[last]) == (episode == 0, episode == 1)
    assert (data.terminated.sum(), data.truncated.sum()) == (3, 3)


@pytest.mark.slow
def test_the_example_writes_a_dataset_that_minari_reads(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    from casino_agents import evaluate

    result = evaluate("counter", "greedy", rounds=3, record=tmp_path / "games.jsonl")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    arguments = str(tmp_path / "games.jsonl"), "casino/counter-v0", "--agent", "counter"
    done = run_python("examples/minari_dataset.py", *arguments)
    assert done.stdout.endswith("Wrote 6 episodes and 144 steps.\n"), done.stderr
    episodes = list(minari.load_dataset("casino/counter-v0"))
    assert [episode.rewards.sum() for episode in episodes] == result.margins.ravel().tolist()
    for episode in episodes:
        assert episode.observations["action_mask"][range(24), episode.actions].all()
        assert episode.terminations.tolist() == [False] * 23 + [True]
