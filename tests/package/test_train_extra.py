import json


def test_it_trains_an_agent_that_is_then_evaluated(installed):
    installed("casino", "train", "--steps", 200_000, "--set", "evaluations=1", "--out", "run")
    played = installed("casino", "eval", "run", "random", "--rounds", 100, "--json")
    assert json.loads(played)["margin"]["low"] > 0
