"""The environment and its state. One call to the host steps a whole batch, however it is mapped."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from casino_env.engine.entries.batch_calls import ONLY_BEGIN
from casino_env.envs.jax.host import Host, Seen, Words
from casino_env.envs.settings import Configured, Settings
from casino_env.errors import CasinoError
from casino_env.game import Game
from casino_env.render import picture, svg
from casino_env.render.scene import scene_of
from casino_env.rules import Rules
from casino_env.support.checks import flag
from casino_env.support.files import PathLike, write_file

_KEY_WORDS = 2


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """A whole game, hidden cards and all. Under ``vmap``, each array has the batch's axes first."""

    current_player: jax.Array
    observation: jax.Array
    """What the current player sees."""
    legal_action_mask: jax.Array
    """All true in a state that has terminated."""
    rewards: jax.Array
    """By player: what the last step paid, on whoever's turn."""
    terminated: jax.Array
    truncated: jax.Array
    _step_count: jax.Array
    _words: Words
    _env: "Env" = dataclasses.field(metadata={"static": True})

    @property
    def env_id(self) -> str:
        """The ``id`` of its environment."""
        return self._env.id

    def replace(self, **changes: Any) -> "State":
        """A copy with other values in some fields."""
        return dataclasses.replace(self, **changes)

    def to_game(self) -> Game:
        """The game, or the first of a batch. It cannot be called inside ``jit``."""
        self._env._check_shapes(self._words)
        count = self.terminated.size
        words = Words(*(np.array(own).reshape(count, own.shape[-1]) for own in self._words))
        return self._env._host.game(words)

    def save_svg(self, filename: PathLike) -> None:
        """Draw that game into a file, with all hands face up."""
        write_file(filename, svg.document(picture.picture(scene_of(self.to_game()))))


class Env(Configured):
    """Pure functions of one game, for ``jit``, ``vmap`` and ``scan``. Make one with ``make``."""

    def __init__(self, settings: Settings, *, auto_reset: bool) -> None:
        self._settings = settings
        self.auto_reset = auto_reset
        self.id = f"casino_env/{settings.rules}"
        self.version = f"v{settings.encoding.version}"
        self.num_players = settings.rules.players
        self.num_actions = settings.encoding.action_count
        self.observation_shape = (settings.encoding.layout.size,)
        self._host = Host(settings, restarts=auto_reset)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Env) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[Settings, bool]:
        return self._settings, self.auto_reset

    def __repr__(self) -> str:
        return f"<Env {self.id}>"

    def init(self, key: jax.Array) -> State:
        """A new game. The key ``PRNGKey(n)`` deals it as ``reset(seed=n)`` does elsewhere."""
        words, seen = self._on_host(self._host.begin, None, _key_words(key))
        return self._state(words, seen, jnp.int32(0))

    def step(self, state: State, action: Any, key: jax.Array | None = None) -> State:
        """The state after an action. An illegal one forfeits, and ends the episode.

        A state holds the seed of all its shuffles, so ``key`` is only there for pgx's wrappers.
        A finished state stays as it is and pays 0, unless the environment has ``auto_reset``.
        """
        action = jnp.asarray(action)
        if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
            raise CasinoError(
                f"an action is one integer, not {action.dtype} of shape {action.shape}: for many"
                " games, use jax.vmap(env.step)"
            )
        is_in_range = (action >= 0) & (action.astype(jnp.int32) < self.num_actions)
        action = jnp.where(is_in_range, action.astype(jnp.int32), self.num_actions)
        is_finished = state.terminated | state.truncated
        if not self.auto_reset:
            action = jnp.where(is_finished, ONLY_BEGIN, action)
        words, seen = self._on_host(self._host.step, state._words, action)
        if self.auto_reset:
            steps = jnp.where(seen.terminated | seen.truncated, 0, state._step_count + 1)
        else:
            steps = state._step_count + ~is_finished
            terminated = seen.terminated | state.terminated
            seen = seen._replace(
                terminated=terminated,
                truncated=seen.truncated | state.truncated,
                legal_action_mask=seen.legal_action_mask | terminated,
            )
        return self._state(words, seen, steps)

    def observe(self, state: State, player_id: Any = None) -> jax.Array:
        """What the seat ``player_id`` sees of a state, by default the current player."""
        seat = jnp.asarray(state.current_player if player_id is None else player_id, jnp.int32)
        if seat.ndim > state.terminated.ndim:
            raise CasinoError("player_id is one integer: for many, use jax.vmap")
        _, seen = self._on_host(self._host.observe, state._words, seat)
        return jnp.asarray(seen.observation, self._settings.dtype)

    def resample(self, state: State, key: jax.Array) -> State:
        """The state with all that its player cannot see drawn from ``key``, later shuffles too."""
        words, _ = self._on_host(self._host.resample, state._words, _key_words(key))
        return state.replace(_words=words)

    def _state(self, words: Words, seen: Seen, steps: jax.Array) -> State:
        seen = seen._replace(observation=seen.observation.astype(self._settings.dtype))
        return State(*seen, steps, words, self)

    def _check_shapes(self, words: Words) -> None:
        for own, size in zip(words, self._host.sizes, strict=True):
            if own.dtype != jnp.uint32 or own.shape != (*words.state.shape[:-1], size):
                raise CasinoError(f"this state is damaged, or is not one of {self.id}")

    def _on_host(
        self, work: Callable[..., None], words: Words | None, *given: jax.Array
    ) -> tuple[Words, Seen]:
        """Call a method of ``Host`` on some words, or on new ones."""
        if words is not None:
            self._check_shapes(words)
            if words.state.ndim > 1:
                raise CasinoError("this takes one game's state: for many, use jax.vmap")
        shapes = (
            Words(*(jax.ShapeDtypeStruct((size,), jnp.uint32) for size in self._host.sizes)),
            Seen(
                jax.ShapeDtypeStruct((), jnp.int32),
                jax.ShapeDtypeStruct(self.observation_shape, jnp.int8),
                jax.ShapeDtypeStruct((self.num_actions,), jnp.bool_),
                jax.ShapeDtypeStruct((self.num_players,), jnp.float32),
                jax.ShapeDtypeStruct((), jnp.bool_),
                jax.ShapeDtypeStruct((), jnp.bool_),
            ),
        )
        kept = len(words or ())

        def fill(results: tuple[Words, Seen], *buffers: Any) -> None:
            batch = tuple(results[1].terminated.shape)
            count = math.prod(batch)

            def rows(buffer: Any) -> Any:
                array = np.asarray(buffer)
                return array.reshape(count, *array.shape[len(batch) :])

            new_words = Words(*map(rows, results[0]))
            for new, old in zip(new_words, map(rows, buffers[:kept]), strict=False):
                if not np.may_share_memory(new, old):
                    new[:] = old
            work(new_words, Seen(*map(rows, results[1])), *map(rows, buffers[kept:]))

        return _callback(fill, shapes, kept)(*(words or ()), *given)  # type: ignore[no-any-return]


def _callback(fill: Callable[..., None], shapes: Any, kept: int) -> Callable[..., Any]:
    """A JAX function, from one that fills its results in. The first ``kept`` may be overwritten."""
    if jax.default_backend() == "cpu":  # the kernels can work in JAX's own memory
        return buffer_callback(  # type: ignore[no-any-return]
            lambda _, results, *given: fill(results, *given),
            shapes,
            vmap_method="broadcast_all",
            input_output_aliases={place: place for place in range(kept)},
        )

    def call(*given: jax.Array) -> Any:
        own_axes = given[0].ndim

        def copying(*arrays: Any) -> Any:
            batch = arrays[0].shape[: arrays[0].ndim - own_axes]
            results = jax.tree.map(lambda each: np.zeros(batch + each.shape, each.dtype), shapes)
            fill(results, *arrays)
            return results

        return jax.pure_callback(copying, shapes, *given, vmap_method="broadcast_all")

    return call


def _key_words(key: jax.Array) -> jax.Array:
    words = jax.random.key_data(key)
    if words.ndim != 1:
        raise CasinoError("this takes one key: for many games, use jax.vmap")
    return jnp.asarray(words[-_KEY_WORDS:])


def make(rules: Rules | str = "finnish", *, auto_reset: bool = False, **arguments: Any) -> Env:
    """An environment with the ``rules`` and the other arguments of :func:`casino_env.env`.

    With ``auto_reset``, a step that ends a game gives its rewards and flags beside the start of
    the next, as ``BatchEnv`` does. That is much quicker than pgx's wrapper of the same name, which
    deals a spare game at every step.
    """
    if arguments.setdefault("illegal", "forfeit") != "forfeit":
        raise CasinoError('a pure step cannot raise for an action, so illegal must be "forfeit"')
    return Env(Settings.of(rules, **arguments), auto_reset=flag("auto_reset", auto_reset))
