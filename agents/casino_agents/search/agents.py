"""``search``, ``champion`` and ``master``: the settings of ``Search`` that have names."""

from casino_agents.networks.shipped import pro_name
from casino_agents.search.searcher import Search
from casino_env import Rules


def strongest(rules: Rules) -> str:
    """The spec of the best agent for some rules."""
    return "master" if pro_name(rules) else "champion"


class SearchAgent(Search):
    """A search on ``greedy``, which needs no trained policy."""

    name = "search"

    def __init__(
        self, worlds: int = 500, objective: str = "margin", seed: int | None = None
    ) -> None:
        super().__init__("greedy", worlds=worlds, objective=objective, seed=seed)


class ChampionAgent(Search):
    """A search on ``net``."""

    name = "champion"

    def __init__(
        self, worlds: int = 64, objective: str = "margin", seed: int | None = None
    ) -> None:
        super().__init__("net", worlds=worlds, objective=objective, seed=seed)


class MasterAgent(Search):
    """A search on ``pro``. Under rules that have none, it plays as ``champion`` does."""

    name = "master"

    def __init__(
        self, worlds: int = 250, objective: str = "margin", seed: int | None = None
    ) -> None:
        super().__init__("pro", worlds=worlds, objective=objective, seed=seed)

    def _stand_in(self, rules: Rules) -> str | None:
        spec = super()._stand_in(rules)
        return spec and spec.replace("net:search=", "champion:worlds=")
