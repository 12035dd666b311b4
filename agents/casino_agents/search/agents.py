"""``search``, ``champion`` and ``master``: the settings of ``Search`` that have names."""

from casino_agents.networks.shipped import pro_name
from casino_agents.search.searcher import Search
from casino_env import Rules


def strongest(rules: Rules) -> str:
    """The spec of the best agent for some rules."""
    return "master" if pro_name(rules) else "champion"


class SearchAgent(Search):
    """A search on ``counter``, which needs no trained policy.

    ``worlds``, ``objective`` and ``seed`` are as in ``Search``.
    """

    name = "search"

    def __init__(
        self, worlds: int = 160, objective: str = "margin", seed: int | None = None
    ) -> None:
        super().__init__("counter", worlds=worlds, objective=objective, seed=seed)


class ChampionAgent(Search):
    """A search on ``net``.

    ``worlds``, ``objective`` and ``seed`` are as in ``Search``.
    """

    name = "champion"

    def __init__(
        self, worlds: int = 24, objective: str = "margin", seed: int | None = None
    ) -> None:
        super().__init__("net", worlds=worlds, objective=objective, seed=seed)


class MasterAgent(Search):
    """A search on ``pro``, which imagines ``pro`` and ``net`` as opponents who read its hand.

    Under rules that ``pro`` has no network for, ``champion`` plays for it.
    ``worlds``, ``objective`` and ``seed`` are as in ``Search``.
    """

    name = "master"

    def __init__(
        self, worlds: int = 750, objective: str = "margin", seed: int | None = None
    ) -> None:
        super().__init__(
            "pro",
            worlds=worlds,
            opponent=["pro", "net"],
            secrecy=0.03,
            objective=objective,
            seed=seed,
        )

    def _stand_in(self, rules: Rules) -> str | None:
        return None if pro_name(rules) else f"champion:{self._options('worlds')}"

    def _hides_hand(self, rules: Rules) -> bool:
        """Under rules where it plays as ``champion``, it has no secrecy either."""
        return self._stand_in(rules) is None
