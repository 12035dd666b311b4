"""PPO by self-play, with the games, the rollouts and the updates all inside one `jit`.

pip install '.[jax]' optax
python examples/jax_self_play.py --rules finnish --updates 30
"""

import jax
import jax.numpy as jnp
import optax
import typer

import casino_agents
from casino_env.envs.jax import make

GAMES = 256
ROLLOUT = 24  # moves in each game, between updates
MINIBATCHES = 12
MENU = 12  # XLA scores every row, legal or not, so a short menu is much quicker
GAE_LAMBDA = 0.6
CLIP = 0.2


def new_layers(key, sizes):
    draw = jax.nn.initializers.lecun_normal()
    shapes = zip(jax.random.split(key, len(sizes) - 1), sizes, sizes[1:], strict=False)
    return [(draw(own, (inputs, outputs)), jnp.zeros(outputs)) for own, inputs, outputs in shapes]


def judge(layers, layout, observations, masks):
    """Each action's log-probability, and the mover's value. Each row gets a score and a value."""
    rows = layout.read(observations, "rows")
    summaries = layout.read(observations, "summary")[..., None, :].repeat(MENU, axis=-2)
    units = jnp.log1p(jnp.concatenate([summaries, rows], axis=-1).astype(jnp.float32))
    for weight, bias in layers[:-1]:
        units = jax.nn.relu(units @ weight + bias)
    scores, values = jnp.moveaxis(units @ layers[-1][0] + layers[-1][1], -1, 0)
    log_chances = jax.nn.log_softmax(jnp.where(masks, scores, -1e8))
    return log_chances, (jax.lax.stop_gradient(jnp.exp(log_chances)) * values).sum(axis=-1)


def train(env, key, updates):
    optimiser = optax.adam(optax.linear_schedule(5e-3, 0, updates * MINIBATCHES))

    def play(carried, key):
        """One move in each game. Values are those of seat 0, so both seats share one return."""
        layers, state = carried
        log_chances, values = judge(layers, env.layout, state.observation, state.legal_action_mask)
        actions = jax.random.categorical(key, log_chances)
        after = jax.vmap(env.step)(state, actions)
        signs = 1 - 2 * state.current_player
        seen = state.observation, state.legal_action_mask, actions, log_chances, signs
        return (layers, after), (seen, signs * values, after.rewards[:, 0], after.terminated)

    def look_back(later, step):
        """The λ-return, from the last move to the first."""
        value, reward, ended = step
        target = reward + jnp.where(ended, 0, later)
        return (1 - GAE_LAMBDA) * value + GAE_LAMBDA * target, target

    def loss(layers, batch):
        (observations, masks, actions, before, signs), old_values, targets = batch
        log_chances, values = judge(layers, env.layout, observations, masks)
        ratios = jnp.exp(jnp.take_along_axis(log_chances - before, actions[:, None], 1)[:, 0])
        advantages = signs * (targets - old_values)
        gains = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
        entropy = -(jnp.exp(log_chances) * log_chances).sum(axis=-1)
        return (0.5 * (signs * values - targets) ** 2 - gains - 0.02 * entropy).mean()

    def learn(carried, batch):
        layers, moments = carried
        changes, moments = optimiser.update(jax.grad(loss)(layers, batch), moments)
        return (optax.apply_updates(layers, changes), moments), None

    def update(carried, key):
        layers, moments, state = carried
        keys = jax.random.split(key, ROLLOUT + 1)
        (_, state), (seen, values, *paid) = jax.lax.scan(play, (layers, state), keys[1:])
        _, last = judge(layers, env.layout, state.observation, state.legal_action_mask)
        last *= 1 - 2 * state.current_player
        _, targets = jax.lax.scan(look_back, last, (values, *paid), reverse=True)
        order = jax.random.permutation(keys[0], ROLLOUT * GAMES).reshape(MINIBATCHES, -1)
        batches = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2)[order], (seen, values, targets))
        (layers, moments), _ = jax.lax.scan(learn, (layers, moments), batches)
        return (layers, moments, state), None

    weights_key, games_key, updates_key = jax.random.split(key, 3)
    inputs = env.layout.parts("summary").size + env.layout.parts("rows").size
    layers = new_layers(weights_key, [inputs, 64, 32, 2])
    state = jax.vmap(env.init)(jax.random.split(games_key, GAMES))
    carried = layers, optimiser.init(layers), state
    return jax.lax.scan(update, carried, jax.random.split(updates_key, updates))[0][0]


def main(rules: str = "finnish", updates: int = 30, seed: int = 0) -> None:
    task = {"actions": "menu", "menu_size": MENU}
    env = make(rules, players=2, episode="round", reward="margin", auto_reset=True, **task)
    layers = jax.jit(train, static_argnums=(0, 2))(env, jax.random.PRNGKey(seed), updates)

    def act(observations, masks):
        return judge(layers, env.layout, observations, masks)[0].argmax(axis=-1)

    agent = casino_agents.from_function(act, batched=True, **task)
    agent.name = "trained"
    print(casino_agents.evaluate(agent, "greedy", rules, rounds=1000))


if __name__ == "__main__":
    typer.run(main)
