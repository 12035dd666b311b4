"""A real Ray cluster on loopback. It is kept by a process that cannot see the driver's folder."""

import json
import os
import socket
import subprocess
import sys

HIDING = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
# A dead node is noticed sooner, though a slow one still has its ten seconds to answer.
QUICK = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Cluster:
    """Each node has one CPU, and its name in the variable ``NODE``. The first is ``head``."""

    def __init__(self, env, hidden):
        self._keeper = subprocess.Popen(
            [*HIDING, hidden, sys.executable, __file__],
            # Ray's server for ray:// forks, and gRPC's handlers for that can crash the child.
            env=os.environ | env | {"GRPC_ENABLE_FORK_SUPPORT": "0"},
            cwd=env["HOME"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        port, client_port = free_port(), free_port()
        self.address, self.client_address = f"127.0.0.1:{port}", f"ray://127.0.0.1:{client_port}"
        self.add(
            "head",
            gcs_server_port=port,
            ray_client_server_port=client_port,
            include_dashboard=False,
            no_monitor=True,
            _system_config=QUICK,
        )

    def add(self, name, **options):
        self._ask(name, options)

    def kill(self, name):
        self._ask(name, None)

    def _ask(self, *request):
        print(json.dumps(request), file=self._keeper.stdin, flush=True)
        assert "done\n" in iter(self._keeper.stdout.readline, "")

    def close(self):
        self._keeper.communicate()


def keep():
    import ray.cluster_utils

    cluster, nodes = ray.cluster_utils.Cluster(), {}
    for name, options in map(json.loads, sys.stdin):
        if options is None:
            cluster.remove_node(nodes.pop(name), allow_graceful=False)
        else:
            os.environ["NODE"] = name
            nodes[name] = cluster.add_node(node_ip_address="127.0.0.1", **options)
        print("done", flush=True)


if __name__ == "__main__":
    keep()
