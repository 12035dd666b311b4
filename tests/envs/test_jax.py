"""The JAX environment: pgx's conventions, and the same games as ``BatchEnv``."""

import re
import types

import numpy as np
import pytest

from casino_env import BatchEnv, CasinoError, Game
from casino_env.rules import PRESETS
from tests.helpers import run_python

jax = pytest.importorskip("jax")
jnp = jax.numpy
make = pytest.importorskip("casino_env.envs.jax").make


def keys_of(*seeds):
    return jnp.stack([jax.random.PRNGKey(seed) for seed in seeds])


def first_legal(state):
    return state.legal_action_mask.argmax(axis=-1)


def are_equal(one, other):
    return jax.tree.all(jax.tree.map(np.array_equal, one, other))


ARGUMENTS = [
    {"actions": "steps", "reward": "points", "max_rounds": 1},
    {"actions": "menu", "reward": "margin", "episode": "round", "history": "deal"},
    {"actions": "menu", "layout": "family", "episode": "round", "dtype": "float32"},
]


@pytest.mark.parametrize(
    ("rules", "arguments"),
    [
        pytest.param(rules, arguments, marks=[] if rules == "classic" else pytest.mark.slow)
        for rules in PRESETS
        for arguments in ARGUMENTS
    ],
    ids=str,
)
def test_it_agrees_with_a_batch_step_for_step(rules, arguments):
    env = make(rules, auto_reset=True, **arguments)
    batch = BatchEnv(4, rules, illegal="forfeit", **arguments)
    expected, state = batch.reset([5, 6, 7, 8]), jax.vmap(env.init)(keys_of(5, 6, 7, 8))
    step, ended = jax.jit(jax.vmap(env.step)), 0
    for number in range(150):
        ours = state.observation, state.legal_action_mask, state.current_player, state.rewards
        for found, wanted in zip((*ours, state.terminated, state.truncated), expected, strict=True):
            assert np.array_equal(found, wanted)
        actions = batch.sample_actions()
        if number == 9:
            actions[0] = expected.action_mask[0].argmin()
        expected, state = batch.step(actions), step(state, actions)
        ended += (expected.terminated | expected.truncated).sum()
    assert (state.observation.dtype, ended > 1) == (expected.observation.dtype, True)


@pytest.mark.slow
@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_pgxs_own_checks_pass_but_for_its_list_of_ids(actions, monkeypatch, tmp_path):
    from pgx._src import api_test

    env = make("classic", actions=actions, episode="round")
    monkeypatch.setattr(api_test, "get_args", lambda _: [env.id])
    # pgx's own sampler names an axis that one game's mask lacks, which JAX 0.10 refuses.
    monkeypatch.setattr(
        api_test, "act_randomly", lambda key, mask: jax.random.categorical(key, jnp.log(mask * 1.0))
    )
    monkeypatch.setattr(api_test, "os", types.SimpleNamespace(remove=lambda _: None))
    draw = type(env.init(keys_of(0)[0])).save_svg
    monkeypatch.setattr(
        "casino_env.envs.jax.State.save_svg", lambda state, _: draw(state, tmp_path / "game.svg")
    )
    api_test.api_test(env, 3, use_key=False)
    assert (tmp_path / "game.svg").read_text().startswith("<svg xmlns")


def test_a_finished_state_stays_as_it_is_and_pays_nothing():
    env = make("mini", reward="margin", history="round")
    step, state = jax.jit(env.step), env.init(jax.random.key(3))
    game = Game("mini", seed=3)
    while not state.terminated:
        state = step(state, first_legal(state))
    for move in state.to_game().history:
        game.play(move)
    assert state.to_game().scores == game.scores
    assert np.array_equal(state.observation, env.encoding.observe(game.view(game.to_move))[0])
    assert state.legal_action_mask.all()
    after = step(state, 0)
    assert are_equal(after.replace(_words=0), state.replace(rewards=jnp.zeros(2), _words=0))
    assert after.to_game().scores == game.scores


@pytest.mark.parametrize("action", [-1, -2, 156, 157, 10**6])
def test_an_illegal_action_loses_at_once(action):
    env = make("finnish")
    state = env.step(env.init(jax.random.PRNGKey(0)), action)
    assert (state.rewards.tolist(), bool(state.terminated)) == ([-1, 1], True)


@pytest.mark.slow
def test_it_is_pure_under_nested_maps_and_scans_and_pgxs_wrapper():
    from pgx.experimental import auto_reset

    env = make("mini", actions="menu", reward="margin")
    step = auto_reset(env.step, env.init)

    def rewards_from(key):
        def advance(state, key):
            state = step(state, first_legal(state), key)
            return state, (state.rewards, state.terminated)

        return jax.lax.scan(advance, env.init(key), jax.random.split(key, 18))[1]

    keys = keys_of(*range(6))
    nested = jax.jit(jax.vmap(jax.vmap(rewards_from)))(keys.reshape(2, 3, 2))
    rewards, ended = (each.reshape(6, *each.shape[2:]) for each in nested)
    assert are_equal((rewards[4], ended[4]), jax.jit(rewards_from)(keys[4]))
    assert ended.nonzero()[1].tolist() == [5, 11, 17] * 6
    assert len(np.unique(rewards.sum(axis=1)[:, 0])) > 2


def test_one_state_branches_over_all_its_actions_and_is_not_changed():
    env = make("finnish", actions="menu")
    state = env.init(jax.random.PRNGKey(1))
    before = jax.tree.map(np.array, state)
    moves = env.encoding.menu(state.to_game().view(0))
    children = jax.vmap(env.step, (None, 0))(state, jnp.arange(len(moves)))
    assert are_equal(state, before)
    for index, move in enumerate(moves):
        game = Game(seed=1)
        game.play(move)
        child = jax.tree.map(lambda each: each[index], children)  # noqa: B023
        assert child.to_game().table == game.table
        assert np.array_equal(env.observe(child, 0), env.encoding.observe(game.view(0))[0])


def test_resampling_keeps_what_the_mover_sees_and_nothing_else():
    env = make("classic", actions="menu")
    state = env.init(jax.random.PRNGKey(1))
    worlds = jax.jit(jax.vmap(env.resample, (None, 0)))(state, keys_of(1, 2, 3))
    assert (jax.vmap(env.observe)(worlds) == state.observation).all()
    seen_by_other = jax.vmap(env.observe, (0, None))(worlds, 1)
    assert len(np.unique(seen_by_other, axis=0)) == 3
    assert not jax.vmap(env.step)(worlds, jnp.zeros(3, int)).terminated.any()


def test_where_the_network_is_not_on_the_cpu_the_games_are_copied_there(monkeypatch):
    env = make("classic", actions="menu", history="deal")

    def played():
        state = jax.vmap(jax.vmap(env.init))(keys_of(0, 1).reshape(2, 1, 2))
        return jax.jit(jax.vmap(jax.vmap(lambda each: env.step(each, 0))))(state)

    in_place = played()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert are_equal(played(), in_place)


@pytest.mark.slow
def test_a_damaged_state_is_refused_and_crashes_nothing():
    script = """
import jax, numpy as np
from casino_env.envs.jax import make

env, rng = make("classic", history="deal"), np.random.default_rng(0)
state, step = env.init(jax.random.PRNGKey(0)), jax.jit(env.step)
damaged = [jax.tree.map(jax.numpy.zeros_like, state), make("standard", history="deal").init(jax.random.PRNGKey(0))]
for name, words in state._words._asdict().items():
    for _ in range(5):
        flipped = np.array(words)
        flipped[rng.integers(len(words))] ^= 1 << rng.integers(32)
        damaged.append(state.replace(_words=state._words._replace(**{name: flipped})))
damaged.append(state.replace(_words=state._words._replace(state=state._words.state[:9])))
for each in damaged:
    try:
        jax.block_until_ready(step(each, 0))
    except Exception as error:
        assert "is damaged" in str(error), error
    else:
        raise SystemExit("a damaged state was stepped")
print(len(damaged), step(state, state.legal_action_mask.argmax()).terminated)
"""  # noqa: E501
    ran = run_python("-c", script)
    assert (ran.returncode, ran.stdout) == (0, "28 False\n"), ran.stderr[-2000:]


def test_mistakes_are_named():
    env = make()
    states = jax.vmap(env.init)(keys_of(0, 1))
    with pytest.raises(CasinoError, match=r"use jax\.vmap"):
        env.step(states, jnp.zeros(2, int))
    with pytest.raises(CasinoError, match=r"use jax\.vmap"):
        env.init(keys_of(0, 1))
    with pytest.raises(CasinoError, match="an action is one integer"):
        env.step(env.init(keys_of(0)[0]), 0.5)
    with pytest.raises(CasinoError, match='illegal must be "forfeit"'):
        make(illegal="raise")


@pytest.mark.slow
def test_mctx_finds_the_winning_move_of_an_ending():
    import mctx

    from casino_agents import load

    env = make("small", actions="menu", reward="margin", menu_size=16)
    states = jax.vmap(env.init)(keys_of(*range(12)))
    for _ in range(6):
        states = jax.vmap(env.step)(states, states.legal_action_mask.sum(axis=1) - 1)

    def logits(state):
        return jnp.where(state.legal_action_mask, 0.0, -1e9)

    def expand(_, key, actions, state):
        after = jax.vmap(env.step)(state, actions)
        rewards = after.rewards[jnp.arange(len(actions)), state.current_player]
        discounts = jnp.where(after.terminated, 0.0, -1.0)
        output = mctx.RecurrentFnOutput(
            reward=rewards, discount=discounts, prior_logits=logits(after), value=0 * rewards
        )
        return output, after

    root = mctx.RootFnOutput(prior_logits=logits(states), value=jnp.zeros(12), embedding=states)
    found = mctx.muzero_policy(
        None, keys_of(0)[0], root, expand, 200, ~states.legal_action_mask, temperature=1e-3
    )
    losses, stakes = [], []
    for index, action in enumerate(found.action.tolist()):
        view = jax.tree.map(lambda each: each[index], states).to_game().view(0)  # noqa: B023
        values = load("search").move_values(view)
        losses.append(max(values.values()) - values[env.encoding.menu(view)[action]])
        stakes.append(max(values.values()) - np.mean(list(values.values())))
    assert sum(losses) < 0.25 * sum(stakes)


@pytest.mark.slow
def test_the_example_beats_greedy():
    done = run_python("examples/jax_self_play.py")
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"margin \S+ \((\S+) to", done.stdout)[1]) > 0.3
