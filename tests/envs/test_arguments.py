"""Whatever Gymnasium's and PettingZoo's interfaces accept takes effect, or is refused by name."""

import copy
import itertools
from collections.abc import Mapping, Sequence

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import vector as vector_wrappers
from pettingzoo.utils import BaseWrapper

import casino_env
from casino_env import (
    BatchEnv,
    CasinoEnv,
    CasinoError,
    CasinoVectorEnv,
    Game,
    IllegalMove,
    ResetNeeded,
    States,
    seat_returns,
)

ROUND = {"episode": "round", "reward": "margin", "illegal": "raise"}


def both(mode, count=3):
    """The native vector environment, and Gymnasium's own around single ones."""
    name, sync = "casino_env/Classic-v0", {"vectorization_mode": "sync"}
    return (
        gymnasium.make_vec(name, count, autoreset_mode=mode, **ROUND),
        gymnasium.make_vec(name, count, vector_kwargs={"autoreset_mode": mode}, **sync, **ROUND),
    )


def trace(envs, **reset):
    """All that 80 steps give. Without autoreset, ended games are reset through a mask."""
    found = [envs.reset(**reset)]
    for _ in range(80):
        actions = np.argmax(envs.unwrapped.call("action_masks"), axis=1)
        found.append(step := copy.deepcopy(envs.step(actions)))
        step[4].get("episode", {}).pop("t", None)
        if envs.metadata["autoreset_mode"].value == "Disabled" and step[2].any():
            found.append(envs.reset(options={"reset_mask": step[2].copy()})[0])
    return found


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("wrapper", [None, "RecordEpisodeStatistics", "NormalizeReward"])
def test_from_a_list_of_seeds_the_native_environment_gives_all_that_gymnasiums_gives(mode, wrapper):
    wrap = getattr(vector_wrappers, wrapper) if wrapper else lambda envs: envs
    native, sync = (trace(wrap(envs), seed=[5, 1, 2**63]) for envs in both(mode))
    assert any(step[2].any() for step in native[1:] if isinstance(step, tuple))
    for found in (native, sync):  # numpy cannot compare arrays of arrays
        for info in (step[-1] for step in found if isinstance(step, tuple)):
            info["final_obs"] = list(info.get("final_obs", ()))
    np.testing.assert_equal(native, sync)


def test_games_to_begin_from_and_a_mask_leave_the_other_games_alone():
    game = Game("classic", seed=3)
    game.play(next(game.legal_moves()))
    native, sync = (envs.reset(seed=[0, 1, 2], options={"game": game}) for envs in both("NextStep"))
    np.testing.assert_equal(native, sync)
    envs = CasinoVectorEnv(3, "classic", seat=1)
    before = envs.reset(seed=0)[0]
    options = {"reset_mask": np.array([False, True, True]), "game": [game, game, None]}
    after = envs.reset(seed=[None, None, 9], options=options)[0]
    assert np.array_equal(after[0], before[0])
    assert (envs.game(1).hands, envs.game(2).seed) == (game.hands, 9)
    assert BatchEnv(2, "classic").reset(0, {"game": [None, game]}).seat.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seed": [1]}, "must have 2 entries"),
        ({"seed": [1, -1]}, "seed must be at least 0"),
        ({"options": {"reset_mask": np.array([0, 1])}}, "must be 2 booleans"),
        ({"options": {"game": Game("classic", 0)}}, "this environment plays finnish"),
        ({"options": {"game": Game(decks=[range(52)] * 2)}}, "cannot stack"),
        ({"options": ["game"]}, "must be a dict"),
    ],
)
def test_a_bad_reset_changes_no_game(arguments, cause):
    envs = CasinoVectorEnv(2)
    envs.reset(seed=0)
    before = envs.state()
    with pytest.raises(CasinoError, match=cause):
        envs.reset(**arguments)
    assert np.array_equal(envs.state(), before)


def test_without_autoreset_an_ended_game_must_be_reset():
    envs = CasinoVectorEnv(1, "mini", autoreset_mode="Disabled")
    with pytest.raises(ResetNeeded, match="without a mask"):
        envs.reset(options={"reset_mask": np.array([False])})
    envs.reset(seed=0)
    while not envs.step(envs.sample_actions())[2][0]:
        pass
    with pytest.raises(ResetNeeded, match="reset_mask"):
        envs.step([0])
    with pytest.raises(AttributeError, match="vectorization_mode"):
        envs.set_attr("rules", None)


MAKERS = [
    casino_env.env,
    CasinoEnv,
    lambda **k: CasinoVectorEnv(2, **k),
    lambda **k: BatchEnv(2, **k),
]


@pytest.mark.parametrize("make", MAKERS)
def test_a_reset_option_that_would_do_nothing_is_refused_unless_it_may_be_a_wrappers(make):
    env = make()
    own = {BatchEnv: "states", CasinoVectorEnv: "reset_mask"}.get(type(env))
    for name in {"states", "reset_mask", "games", "Game", "seat", "players"} - {own}:
        with pytest.raises(CasinoError, match=f"no reset option '{name}'"):
            env.reset(seed=0, options={name: 1})
    with pytest.warns(UserWarning, match="leaves that to its wrappers"):
        env.reset(seed=0, options={"curriculum": 1})


FINISH = 156  # no move begins with it


def forfeit(env):
    env.reset(seed=0)
    env.step([FINISH] * 2 if isinstance(env, BatchEnv | CasinoVectorEnv) else FINISH)


def play_an_episode(env):
    env.reset(seed=0)
    if isinstance(env, BatchEnv | CasinoVectorEnv):
        ended = np.zeros(2, bool)
        while not ended.all():
            step = env.step(env.sample_actions())
            ended |= step.terminated if isinstance(env, BatchEnv) else step[2]
        return
    while not env.game.is_over:
        mask = env.action_masks() if isinstance(env, CasinoEnv) else env.last()[0]["action_mask"]
        env.step(mask.argmax())


@pytest.mark.filterwarnings("ignore:.*forfeits the episode")
@pytest.mark.parametrize("make", MAKERS)
def test_ignoring_the_mask_episode_after_episode_is_refused(make):
    env = make(rules="mini")
    for _ in range(2):
        play_an_episode(env)  # which begins the count anew
        for _ in range(4):
            forfeit(env)
    with pytest.raises(IllegalMove, match=r'4 episodes in a row.*illegal="forfeit"'):
        forfeit(env)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", MAKERS)
def test_forfeits_that_were_asked_for_have_no_limit(make):
    env = make(rules="mini", illegal="forfeit")
    for _ in range(20):
        forfeit(env)


@pytest.mark.filterwarnings("ignore:.*forfeits the episode")
@pytest.mark.parametrize("kind", [BatchEnv, CasinoVectorEnv])
def test_one_game_that_ignores_the_mask_among_many_is_refused_and_no_game_changes(kind):
    env = kind(32, "mini")
    env.reset(seed=0)

    def step():
        actions = env.sample_actions()
        actions[5] = FINISH
        env.step(actions)

    for _ in range(4 if kind is BatchEnv else 8):  # the vector takes a step to reset
        step()
    before = env.state()
    with pytest.raises(IllegalMove, match="in game 5, after 4 episodes"):
        step()
    assert np.array_equal(env.state(), before)


def test_only_the_single_agent_environments_default_to_float32():
    dtypes = [next(observed(make()))[0].dtype for make in MAKERS]
    assert dtypes == [np.int8, np.float32, np.float32, np.int8]


def test_without_copy_the_vector_environment_writes_into_the_same_array():
    reusing, copying = CasinoVectorEnv(2, copy=False), CasinoVectorEnv(2)
    first = reusing.reset(seed=0)[0]
    copying.reset(seed=0)
    assert reusing.step(reusing.sample_actions())[0] is first
    assert np.array_equal(first, copying.step(copying.sample_actions())[0])


@pytest.mark.parametrize("make", MAKERS)
def test_an_argument_that_would_do_nothing_is_refused(make):
    for arguments in ({"menu_size": 64}, {"lookahead": False}, {"rounds": 3, "episode": "round"}):
        with pytest.raises(CasinoError, match=next(iter(arguments))):
            make(**arguments)
    with pytest.raises(CasinoError, match="unknown dtype 'float64'"):
        make(dtype=float)


@pytest.mark.parametrize(
    ("make", "hands"), [(casino_env.env, "own"), (CasinoEnv, "all"), (CasinoVectorEnv, "all")]
)
def test_hands_to_render_are_refused_without_a_render_mode(make, hands):
    with pytest.raises(CasinoError, match="render_hands needs a render_mode"):
        make(render_hands=hands)


class TooLong:
    """One entry past the limit. Reading any entry fails the test."""

    def __len__(self):
        return 2**22 + 1

    def __iter__(self):
        return map(self.__getitem__, itertools.count())

    def __getitem__(self, index):
        pytest.fail("an entry was read")


class LongList(TooLong, Sequence):
    pass


class LongPool(TooLong, Mapping):
    pass


def test_a_list_past_the_limit_is_refused_before_an_entry_is_read():
    batch = BatchEnv(2)
    vector = CasinoVectorEnv(2)
    batch.reset(seed=0)
    vector.reset(seed=0)
    states = batch.states()
    for take in (
        batch.step,
        batch.reset,
        batch.states,
        vector.step,
        states.step,
        states.repeat,
        states.make,
        States.from_seeds,
        lambda mask: vector.reset(options={"reset_mask": mask}),
        lambda games: states.play("greedy", where=games),
        lambda decks: Game(decks=decks),
        lambda hands: Game.from_position("finnish", hands),
        lambda rewards: seat_returns([], rewards, []),
        lambda seats: seat_returns(seats, np.zeros((1, 1, 2)), [[True]]),
    ):
        with pytest.raises(CasinoError, match="at most 4,194,304 entries"):
            take(LongList())
    with pytest.raises(CasinoError, match="a pool may have at most 4,194,304 entries"):
        vector.set_opponents(LongPool())


def test_an_endless_list_of_seeds_is_read_only_one_past_the_number_of_games():
    seeds = itertools.count()
    with pytest.raises(CasinoError, match="must have 2 entries, not more"):
        BatchEnv(2).reset(seeds)
    assert next(seeds) == 3


def test_an_array_of_the_wrong_form_is_refused_by_name():
    with pytest.raises(CasinoError, match="copies must be an array"):
        States.from_seeds([0, 1]).repeat([1, [2, 3]])
    with pytest.raises(CasinoError, match="seeds must be a list"):
        States.from_seeds(np.array(5))


def observed(env):
    """Arrays of observations from a short game, each with the space that it should be in."""
    started = env.reset(seed=0)
    if isinstance(env, BatchEnv):
        yield started.observation[0].copy(), env.observation_space
        while not (step := env.step(env.sample_actions())).terminated[0]:
            yield step.observation[0].copy(), env.observation_space
        yield env.final_observation(0)[0], env.observation_space
        yield env.state()[0], env.state_space
    elif isinstance(env, CasinoVectorEnv):
        yield started[0], env.observation_space
        while not (step := env.step(env.sample_actions()))[2][0]:
            yield step[0], env.observation_space
        yield step[4]["final_obs"][0], env.single_observation_space
    else:
        yield env.state(), env.state_space
        if isinstance(env, CasinoEnv):
            yield started[0], env.observation_space
        else:
            yield env.last()[0]["observation"], env.observation_space("player_0")["observation"]


@pytest.mark.parametrize("make", MAKERS)
def test_float32_observations_hold_the_same_values(make):
    options = {"autoreset_mode": "SameStep"} if make is MAKERS[2] else {}
    envs = (make(rules="mini", dtype=dtype, **options) for dtype in ("int8", np.float32))
    for (small, _), (wide, space) in zip(*map(observed, envs), strict=True):
        assert (small.dtype, wide.dtype, space.dtype) == (np.int8, np.float32, np.float32)
        assert np.array_equal(small, wide)
        assert wide in space


def test_a_loop_that_forgets_to_step_is_warned_and_then_stopped():
    env = casino_env.env()
    env.reset(seed=0)
    turns = env.agent_iter()
    with pytest.warns(UserWarning, match=r"must call step\(\)"):
        assert list(itertools.islice(turns, 3)) == ["player_0"] * 3
    with pytest.raises(CasinoError, match=r"must call step\(\)"):
        list(itertools.islice(turns, 2000))


@pytest.mark.parametrize("flags", ["truncations", "terminations"])
@pytest.mark.parametrize("everyone", [True, False])
def test_an_episode_that_a_wrapper_ends_is_left_by_every_agent(flags, everyone):
    class Limit(BaseWrapper):
        def step(self, action):
            super().step(action)
            if action is not None and len(self.unwrapped.game.history) == 4:
                for agent in self.agents if everyone else [self.agent_selection]:
                    getattr(self, flags)[agent] = True

    env, left = Limit(casino_env.env(players=3, actions="menu")), []
    env.reset(seed=0)
    for agent in env.agent_iter(20):
        if done := any(env.last()[2:4]):
            left.append(agent)
            with pytest.raises(ResetNeeded):
                env.step(0)
        env.step(None if done else 0)
    assert (sorted(left), len(env.unwrapped.game.history)) == (env.possible_agents, 4)
