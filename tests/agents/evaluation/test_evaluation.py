import csv
import json
import threading

import numpy as np
import pytest
from scipy import stats

from casino_agents import evaluate, from_function, load
from casino_agents.evaluation.intervals import rate_interval, ratio_interval
from casino_env import AgentError, CasinoError, Encoding, Rules
from casino_env.records import read_records
from tests.agents.users_agents import Wrapper
from tests.helpers import ROOT

USERS = "tests.agents.users_agents"


def figures(result):
    """The JSON without its times."""
    found = result.to_dict()
    for agent in found["agents"]:
        del agent["seconds_per_move"]
    return found


@pytest.mark.parametrize("unit", ["rounds", "matches"])
@pytest.mark.parametrize(
    "seats", [{}, {"players": 3}, {"players": 4}, {"players": 4, "teams": False}], ids=str
)
def test_the_figures_are_those_of_the_recorded_games(seats, unit, tmp_path):
    rules = Rules.preset("classic", **seats)
    result = evaluate("counter", "greedy", rules, record=tmp_path / "games", **{unit: 6})
    records = list(read_records(tmp_path / "games"))
    margins, wins, sweeps, builds = [], [], 0, 0
    for index, record in enumerate(records):
        game, side = record.game, index % rules.sides
        assert [name == "counter" for name in record.agents] == [
            s % rules.sides == side for s in range(rules.players)
        ]
        assert game.decks[0] == records[index - side].game.decks[0]
        own = game.scores[side]
        margins.append(own - (sum(game.scores) - own) / (rules.sides - 1))
        wins.append((own == max(game.scores)) / game.scores.count(own))
        sweeps += sum(done.breakdown["sweeps"][side] for done in game.rounds)
        builds += sum(
            m.verb == "builds" and s % rules.sides == side
            for m, s in zip(game.history, game.movers, strict=True)
        )
    rounds = sum(len(record.game.rounds) for record in records)
    assert len({record.game.decks[0] for record in records}) == 6 == len(records) / rules.sides
    assert result.margin.mean == pytest.approx(sum(margins) / rounds)
    assert result.win_rate.mean == pytest.approx(np.mean(wins))
    assert sum(part.mean for part in result.by_category.values()) == pytest.approx(
        result.margin.mean
    )
    assert result.by_seat[1]["win_rate"].mean == pytest.approx(np.mean(wins[1 :: rules.sides]))
    assert [result.agents[0][f"{n}_per_round"] for n in ("sweeps", "builds")] == pytest.approx(
        [sweeps / rounds, builds / rounds]
    )
    result.save_deals(tmp_path / "deals.csv")
    rows = list(csv.DictReader((tmp_path / "deals.csv").read_text().splitlines()))
    assert [float(row["margin"]) for row in rows] == pytest.approx(margins)


def test_duplicate_deals_cancel_luck_exactly_between_equal_agents():
    result = evaluate("greedy", "greedy", Rules(players=3), rounds=50)
    assert result.margins.sum(axis=1) == pytest.approx(0, abs=1e-9)
    assert (result.win_rate.mean, result.stronger) == (pytest.approx(1 / 3), None)
    assert "not significant" in str(result)


def test_the_interval_is_students_over_deals():
    amounts = np.random.default_rng(0).normal(size=12)
    expected = stats.ttest_1samp(amounts / 2, 0).confidence_interval()
    assert ratio_interval(amounts, np.full(12, 2))[1:] == pytest.approx(expected)
    assert rate_interval(np.ones(10)).low == pytest.approx(
        stats.binomtest(10, 10).proportion_ci().low
    )


@pytest.mark.slow
def test_over_400_seeds_the_interval_misses_zero_at_most_one_time_in_twenty():
    results = (evaluate("random", "random", rounds=50, seed=seed) for seed in range(400))
    assert 1 <= sum(result.stronger is not None for result in results) <= 20


@pytest.mark.slow
def test_over_400_seeds_the_sequential_test_keeps_its_error_rate():
    options = {"rules": "mini", "rounds": 4096, "until_decided": True, "workers": 1}
    results = (evaluate("random", "random", seed=seed, **options) for seed in range(400))
    assert sum(result.stronger is not None for result in results) <= 30


def test_the_sequential_test_stops_once_it_knows():
    result = evaluate("greedy", "counter", rounds=100_000, until_decided=True, workers=1)
    assert (result.stronger, result.deals <= 1024, result.error_rate) == (1, True, 0.05 / 11)


@pytest.mark.parametrize(
    ("agent", "rounds"), [("random", 1300), (f"{USERS}:Dice:trail_odds=0.1", 40)]
)
def test_any_number_of_workers_gives_the_same_result(agent, rounds):
    one, two = (evaluate(agent, "random", rounds=rounds, seed=3, workers=n) for n in (1, 2))
    assert figures(one) == figures(two)
    assert figures(one) != figures(evaluate(agent, "random", rounds=rounds, seed=4, workers=1))


def test_workers_follow_a_change_of_folder(monkeypatch):
    here = evaluate("tests/samples/run-v1", "greedy", rounds=600, workers=2)
    monkeypatch.chdir(ROOT / "tests/samples")
    assert evaluate("run-v1", "greedy", rounds=600, workers=2).margin == here.margin


def test_a_process_loads_an_agent_that_can_be_reseeded_once(tmp_path):
    evaluate(f"{USERS}:Wrapper:log={tmp_path / 'log'}", "random", rounds=16 * 6, workers=2)
    loaders = (tmp_path / "log").read_text().split()
    assert len(loaders) == len(set(loaders)) > 1


@pytest.mark.parametrize("spec", ["random", "net:sample=true", f"{USERS}:Wrapper"])
def test_one_agent_on_both_sides_gets_two_random_streams(spec):
    agent = load(spec)
    assert np.array_equal(
        evaluate(agent, agent, rounds=10).margins, evaluate(spec, spec, rounds=10).margins
    )


def test_an_agent_that_cannot_be_copied_is_played_here_but_not_against_itself():
    agent = Wrapper()
    agent.lock = threading.Lock()
    one, two = (evaluate(agent, "random", rounds=18, workers=count) for count in (1, 2))
    assert figures(one) == figures(two)
    with pytest.raises(CasinoError, match=r"cannot copy Wrapper .* make two of it"):
        evaluate(agent, agent)


def test_a_match_that_never_ends_is_cut_off():
    trailer = from_function(lambda observation, mask: int(mask.argmax()))
    result = evaluate(trailer, trailer, matches=2, max_rounds=2).to_dict()
    assert (result["games_cut_off"], result["rounds_played"], result["win_rate"]["mean"]) == (
        4,
        8,
        0.5,
    )


def test_a_plain_function_gives_an_action_or_probabilities():
    first = from_function(lambda observation, mask: 0, "menu")
    assert not evaluate(first, "greedy", rounds=20).margins.sum(axis=1).any()
    uniform = from_function(lambda observation, mask: mask / mask.sum(), "steps")
    assert evaluate(uniform, "random", "classic", rounds=60).stronger is None
    with pytest.raises(CasinoError, match="from_function"):
        evaluate(lambda observation, mask: 0, "greedy")


def late(answer):
    """A function that fails only in some games, late in the round."""
    layout = Encoding(Rules()).layout

    def act(observation, mask):
        fails = layout.read(observation, "deck_size") == 8 and layout.read(observation, "hand")[38]
        return answer(mask) if fails else np.flatnonzero(mask)[-1]

    return from_function(act)


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (f"{USERS}:Breaks", "ZeroDivisionError"),
        (f"{USERS}:Breaks:how=cheat", "not in the hand"),
        (late(lambda mask: 1 / 0), "ZeroDivisionError"),
        (late(lambda mask: mask.argmin()), "outside the mask"),
        (late(lambda mask: mask * 2.0), "add up to 1"),
        (late(lambda mask: None), "must be an integer"),
    ],
)
def test_a_failing_agent_stops_the_evaluation_with_a_record_that_reproduces_it(
    agent, cause, tmp_path
):
    (tmp_path / "games").write_text("kept")
    with pytest.raises(AgentError, match=rf"agent \S+ failed at seat \d: .*{cause}") as caught:
        evaluate("greedy", agent, rounds=30, record=tmp_path / "games")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]
    (tmp_path / "failure").write_text(caught.value.record)
    (record,) = read_records(tmp_path / "failure")
    view = record.game.view(record.game.to_move)
    assert str(view) in str(caught.value)
    with pytest.raises((ZeroDivisionError, CasinoError)):
        record.game.play((load(agent) if isinstance(agent, str) else agent).choose(view))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gredy", "did you mean 'greedy'"),
        ("greedy:depth=2", "unknown option of greedy:depth=2 'depth'"),
        ("greedy:deep", "cannot read the options"),
        ("random:seed=1,seed=2", "given twice"),
        ("runs/none", "no run folder or policy file"),
        ("tests", "not a run's folder"),
        ("README.md", "not a whole policy file"),
        ("no_such_module:agent", "cannot import"),
        (f"{USERS}:nobody", "has no attribute"),
        ("collections:deque", "an agent is an object with choose"),
        ("math:pi", "not a function or class"),
        (f"{USERS}:Dice:trail_odd=1", "did you mean"),
        ("", "unknown agent"),
    ],
)
def test_a_bad_spec_is_refused(spec, cause):
    with pytest.raises(CasinoError, match=cause):
        load(spec)


def test_the_protocol_gives_the_stored_result():
    stored = json.loads((ROOT / "tests/samples/evaluation-v1.json").read_text())
    found = evaluate("greedy", "random", Rules.from_dict(stored["rules"]), rounds=stored["deals"])
    assert found.margin.mean == pytest.approx(stored["margin"]["mean"])
    # The stored interval is Student's, which does not allow for deals unlike those seen.
    assert found.margin.low < stored["margin"]["low"] < stored["margin"]["high"] < found.margin.high
    # The stored interval is Student's, which runs too narrow at such a rate.
    assert found.win_rate._asdict() == pytest.approx(stored["win_rate"], abs=0.015)
    assert found.win_rate.mean == stored["win_rate"]["mean"]
    assert found.to_dict().keys() >= stored.keys()
