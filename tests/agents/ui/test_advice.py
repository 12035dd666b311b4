import pytest

from casino_agents import load
from casino_agents.ui.advice import POINTS, PROBABILITY, WIN_CHANCE, Adviser
from casino_env import AgentError, Game, Move
from tests.helpers import ROOT, crowded_game

ADVISERS = "tests.agents.ui.advisers"
GAME = Game.from_position("finnish", ["8S 3C", "KD 4H"], "3H 5D 8H")
VIEW = GAME.view(0)
BEST, SECOND, TRAIL = map(Move.parse, ("8S takes 3H 5D 8H", "8S takes 3H 5D", "3C trails"))


def test_values_rank_the_moves_and_equal_ones_share_a_place():
    ranking = Adviser(f"{ADVISERS}:Hoarder").rank(GAME)
    assert (ranking.unit, ranking.best, ranking.written(BEST)) == (POINTS, BEST, "+3.00")
    assert [ranking.place(move) for move in ranking.values] == [1, 2, 3, 3, 5, 5]
    assert (ranking.gap(SECOND), ranking.gap(TRAIL)) == (1, 3)


def test_a_chance_to_win_is_written_as_one():
    ranking = Adviser(f"{ADVISERS}:Hoarder:unit=win chance,scale=0.25").rank(GAME)
    assert (ranking.unit, ranking.written(BEST)) == (WIN_CHANCE, "75.0%")


def test_a_pruned_move_has_no_value_and_no_gap():
    ranking = Adviser(f"{ADVISERS}:Hoarder:prunes=true").rank(GAME)
    assert (ranking.place(TRAIL), ranking.gap(TRAIL), ranking.written(TRAIL)) == (None, None, "")


@pytest.mark.parametrize("spec", ["net", str(ROOT / "tests/samples/run-v1")])
def test_a_network_ranks_by_the_probabilities_that_it_samples_from(spec):
    ranking = Adviser(spec).rank(GAME)
    assert (ranking.unit, ranking.best) == (PROBABILITY, load(spec).choose(VIEW))
    assert ranking.values == load(f"{spec}:sample=true").policy(VIEW)


@pytest.mark.parametrize("spec", ["greedy", "counter", "tests.agents.users_agents:Dice"])
def test_any_other_agent_gives_its_choice_and_always_the_same(spec):
    ranking = Adviser(spec).rank(GAME)
    assert (ranking.unit, len(ranking.values), ranking.gap(ranking.best)) == (None, 1, None)
    assert Adviser(spec).rank(GAME) == ranking


def test_a_table_too_crowded_for_a_policy_still_gets_a_choice():
    game, adviser = crowded_game("finnish"), Adviser("random")
    ranking = adviser.rank(game)
    assert (ranking.unit, game.is_legal(ranking.best), adviser.rank(game)) == (None, True, ranking)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("Cheat", "not in the hand"),
        ("Hoarder:scale=NaN", "the value nan"),
        ("Hoarder:unit=euros", "unknown value_unit"),
    ],
)
def test_bad_values_are_the_agents_error(spec, cause):
    with pytest.raises(AgentError, match=f"failed at move 1, for seat 0: .*{cause}"):
        Adviser(f"{ADVISERS}:{spec}").rank(GAME)
