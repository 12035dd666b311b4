"""A Ray that keeps to this machine. Import this before ray, which reads the first setting then."""

import contextlib
import os
import tempfile
from pathlib import Path

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # 127.0.0.1, with no search for a route
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_USAGE_STATS_REPORT_URL"] = ""  # or it reports that statistics are off


@contextlib.contextmanager
def running(cpus):
    import ray

    with tempfile.TemporaryDirectory() as home:
        # Ray asks the clouds' metadata servers where it is, unless its home has this file.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ["HOME"] = home
        with ray.init("local", num_cpus=cpus, include_dashboard=False):
            yield
