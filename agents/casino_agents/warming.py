"""Compiling ahead. Code is compiled when first used, so this uses every part once, in workers."""

import importlib.util
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import casino_env
from casino_agents.evaluation import evaluate
from casino_agents.observations import checked_batch
from casino_agents.parallel import Workers
from casino_agents.registry import load
from casino_agents.search import ending_values
from casino_agents.search.equilibrium import solve
from casino_env import BatchEnv, CasinoVectorEnv, Game, Record, Rules, States

# Menus share these three capacities. Rules are data, so one game's code serves them all.
_ENCODINGS: tuple[dict[str, Any], ...] = (
    {"actions": "steps"},
    *({"actions": "menu", "menu_size": size} for size in (32, 128, 1024)),
)


def _one_game(**arguments: Any) -> None:
    env = casino_env.env(history="deal", **arguments)
    env.reset(seed=0)
    env.step(env.last()[0]["action_mask"].argmax())
    env.state()
    env.step(env.last()[0]["action_mask"].argmin())  # an illegal action


def _batches(**arguments: Any) -> None:
    batch = BatchEnv(2, history="deal", **arguments)
    batch.reset(seed=0)
    step = batch.step(batch.sample_actions())
    checked_batch(batch.encoding, step.observation, step.action_mask)
    for opponent in ("greedy", "counter"):  # one plays in the kernels, and one outside
        vector = CasinoVectorEnv(2, opponent=opponent, **arguments)
        vector.reset(seed=0)
        for _ in range(4):
            vector.step(vector.sample_actions())


def _states(**arguments: Any) -> None:
    states = States.from_seeds([0], "mini", **arguments).resample(0)
    states.actions_for(0, next(states.view(0).legal_moves()))
    states.step(states.sample_actions())
    states.play("net")
    states.rewound().observe()
    states.play_out("greedy")


def _positions() -> None:
    game = Game.from_position("classic", ["3H 8S", "8H 2D"], "5H", deck="")
    game.play("3H builds 8 on 5H")
    str(Game.from_position("classic", ["8S", "8H"], builds=game.builds, deck=""))
    for agent in "random", "greedy", "counter", "net":
        game = Game(Rules.preset("classic", rounds=1), 0)
        while not game.is_over:
            game.play(load(agent).choose(game.view(game.to_move)))
    str(game)  # with its score sheet
    Record.from_json(Record.from_game(game).to_json()).game.view(0).sample_game(0)


def _searches() -> None:
    for agent in "search:worlds=1", "champion:worlds=1", "master:worlds=1":
        evaluate(agent, "random", rounds=2, workers=1, correct_luck=True)


def _responses() -> None:
    solve("mini").agent.choose(Game("mini", 0).view(0))
    ending_values(
        States.from_games(Game.from_position("finnish", ["AS", "2S"], deck=""), actions="menu")
    )


def _open_spiel() -> None:
    import pyspiel

    from casino_env.envs import open_spiel  # noqa: F401  (it registers the game)

    state = pyspiel.load_game("python_casino").new_initial_state()
    while not state.history() or state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    state.apply_action(state.legal_actions()[0])


def _jax() -> None:
    import jax

    from casino_env.envs.jax import make

    make().init(jax.random.PRNGKey(0))


def _training() -> None:
    batch = BatchEnv(2, actions="menu", episode="round", reward="margin")
    batch.reset(seed=0)
    batch.step(batch.sample_actions())
    for baseline in "random", "greedy", "counter":
        evaluate("net", baseline, rounds=2, workers=1)


def _use(part: Callable[[], None]) -> None:
    with warnings.catch_warnings(action="ignore"):  # of a forfeit, and of net under other rules
        part()


def warm(workers: int | None, progress: Callable[[int, int], None], *, training: bool) -> None:
    """Fill the cache of compiled code in so many processes: all, or what default training needs."""
    parts: list[Callable[[], None]] = [_searches, _responses, _positions]
    parts += (partial(use, **each) for use in (_batches, _states, _one_game) for each in _ENCODINGS)
    if importlib.util.find_spec("pyspiel"):
        parts.append(_open_spiel)
    if importlib.util.find_spec("jax"):
        parts.append(_jax)
    if training:
        parts = [_training]
    progress(0, len(parts))
    with warnings.catch_warnings(), Workers(workers) as pool:
        # joblib replaces a worker that has grown, as compiling makes it do, and suspects a leak.
        warnings.filterwarnings("ignore", "A worker stopped")
        for count, done in enumerate(pool.run(_use, parts), 1):
            if done.error:
                raise done.error
            progress(count, len(parts))
