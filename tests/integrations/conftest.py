import secrets
import tempfile
from pathlib import Path

import pytest

from tests.integrations.loopback import is_isolated


def tries_to_get_out():
    """How often this network namespace has lacked a route."""
    names, counts = Path("/proc/net/snmp").read_text().splitlines()[:2]
    return int(counts.split()[names.split().index("OutNoRoutes")])


@pytest.fixture(scope="module")
def ray_env():
    """The variables that keep Ray to this machine. Whatever starts Ray must ask for them."""
    if not is_isolated():
        pytest.skip("Ray runs only where loopback is the sole network: make test-integrations")
    before = tries_to_get_out()
    with tempfile.TemporaryDirectory(prefix="ray") as home:  # short, as sockets lie in it
        # Without this file Ray asks the clouds' metadata servers, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        yield {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # or it reports that statistics are off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # 127.0.0.1, with no search for a route
        }
    assert tries_to_get_out() == before, "something tried an address beyond loopback"
