"""The built-in networks, by name and by the format of their files."""

from casino_agents.networks.cards import CardNetwork
from casino_agents.networks.deals import DealNetwork
from casino_agents.networks.rows import Network
from casino_agents.networks.storage import StoredNetwork, read_file
from casino_env.support.files import PathLike

NETWORKS: dict[str, type[StoredNetwork]] = {
    kind.name: kind for kind in (Network, CardNetwork, DealNetwork)
}


def built_in_network(path: PathLike) -> StoredNetwork:
    """The network in a policy file of any of them."""
    file = read_file(path)
    for kind in NETWORKS.values():
        if kind._format == file.header.get("format"):
            return kind.load(file)
    return Network.load(file)  # which says what is wrong with it
