"""Write recorded games as a Minari dataset, with an episode for each seat of each game.

pip install 'minari[create,hdf5]'
casino eval net counter --rounds 100 --record games.jsonl
python examples/minari_dataset.py games.jsonl casino/net-v0 --agent net
"""

import minari
import numpy as np
import typer
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer

from casino_env import records_to_arrays


def main(records: str, dataset_id: str, agent: str | None = None) -> None:
    data = records_to_arrays(records, actions="menu", reward="margin", agent=agent)
    order = np.lexsort((data.seats, data.episodes))  # it keeps each seat's rows in their order
    ends = np.flatnonzero((data.terminated | data.truncated)[order]) + 1
    episodes = [
        EpisodeBuffer(
            # Minari wants one observation more than actions.
            observations={
                "observation": np.vstack(
                    [data.observations[rows[0]], data.next_observations[rows]]
                ),
                "action_mask": np.vstack([data.masks[rows[0]], data.next_masks[rows]]),
            },
            actions=data.actions[rows],
            rewards=data.rewards[rows],
            terminations=data.terminated[rows],
            truncations=data.truncated[rows],
        )
        for rows in np.split(order, ends[:-1])
    ]
    dataset = minari.create_dataset_from_buffers(
        dataset_id,
        episodes,
        observation_space=spaces.Dict(
            observation=data.encoding.observation_space(),
            action_mask=spaces.MultiBinary(data.encoding.action_count),
        ),
        action_space=data.encoding.action_space(),
        algorithm_name=agent,
        description=f"Games of {data.encoding.rules}, from casino-env.",
    )
    print(f"Wrote {dataset.total_episodes:,} episodes and {dataset.total_steps:,} steps.")


if __name__ == "__main__":
    typer.run(main)
