"""The environments, and their ids in Gymnasium's and PettingZoo's registries.

Import their classes from ``casino_env``.
"""

import gymnasium
import pettingzoo

_IDS = {"Finnish-v0": "finnish", "Classic-v0": "classic"}


def register_environments() -> None:
    for name, preset in _IDS.items():
        arguments = {"rules": preset, "version": 0}
        gymnasium.register(
            f"casino_env/{name}",
            entry_point="casino_env:CasinoEnv",
            vector_entry_point="casino_env:CasinoVectorEnv",
            kwargs=arguments,
        )
        if hasattr(pettingzoo, "aec_registry"):  # older releases have no registry
            pettingzoo.register("aec", f"casino_env/{name}", "casino_env:env", kwargs=arguments)
