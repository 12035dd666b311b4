import pytest

from casino_agents.training import MoveScoringPolicy
from tests import interface


def test_all_that_was_public_still_is():
    assert interface.broken(interface.stored(), interface.current()) == []


def test_what_is_public_is_on_record():
    assert interface.current() == interface.stored(), "run python -m tests.interface"


def test_the_policy_stays_where_saved_stable_baselines_models_look_for_it():
    assert MoveScoringPolicy.__module__ == "casino_agents.training.sb3.policy"


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        ("a, b=1, *c=2", True),
        ("a, b=1, d=0, *e=0, *c=2, **more", True),
        ("b=1, a, *c=2", False),
        ("a, d=0, b=1, *c=2", False),
        ("a, b=2, *c=2", False),
        ("a, b=1", False),
        ("a, b=1, *c=2, *d", False),
    ],
)
def test_a_signature_may_only_gain_options(new, is_kept):
    assert interface.keeps(["a", "b=1", "*c=2"], new.split(", ")) is is_kept
