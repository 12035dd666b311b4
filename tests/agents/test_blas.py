"""Searches and evaluations give numpy one thread, and then give the others back."""

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from casino_agents import evaluate, from_function
from casino_agents.blas import _pools, one_blas_thread
from casino_agents.search import Search
from casino_env import Game


def blas_threads():
    return {pool["num_threads"] for pool in _pools().info()}


@pytest.fixture(autouse=True)
def two_threads():
    with ThreadpoolController().limit(limits=2, user_api="blas"):
        if blas_threads() != {2}:
            pytest.skip("this numpy's threads cannot be set")
        yield
        assert blas_threads() == {2}


def test_a_search_has_one_thread():
    seen = set()

    def value(states):
        seen.update(blas_threads())
        return np.zeros((len(states), 2))

    Search("greedy", worlds=2, value=value).choose(Game("finnish", seed=0).view(0))
    assert seen == {1}


def test_an_evaluation_has_one_thread_here_as_in_its_workers():
    seen = set()

    def first_action(observation, mask):
        seen.update(blas_threads())
        return mask.argmax()

    evaluate(from_function(first_action), "greedy", "mini", rounds=2)
    assert seen == {1}


def test_the_limit_lasts_until_its_last_holder_leaves():
    first, second = one_blas_thread(), one_blas_thread()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
