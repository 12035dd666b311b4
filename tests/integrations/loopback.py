"""Run a command where only loopback exists: ``python -m tests.integrations.loopback COMMAND``.

Ray listens on many ports, and tries public addresses unless told not to. The command gets
namespaces of its own for the network and for processes, so nothing gets out or outlives it. Where
those cannot be had it runs as it is, and the tests that would start Ray skip.
"""

import os
import shutil
import socket
import struct
import subprocess
import sys

UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
SET_FLAGS, UP = 0x8914, 1  # Linux's SIOCSIFFLAGS and IFF_UP


def is_isolated():
    """Whether this process has no way to another machine."""
    return sys.platform == "linux" and [name for _, name in socket.if_nameindex()] == ["lo"]


def can_unshare():
    found = shutil.which("unshare")
    return found and subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0


def run_inside(command):
    import fcntl

    with socket.socket() as control:
        fcntl.ioctl(control, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    child = os.posix_spawnp(command[0], command, os.environ)
    while (ended := os.wait())[0] != child:  # as process 1, it must collect every orphan
        pass
    return os.waitstatus_to_exitcode(ended[1])


if __name__ == "__main__":
    if os.getpid() == 1 and is_isolated():
        sys.exit(run_inside(sys.argv[1:]))
    command = [*UNSHARE, sys.executable, __file__] * bool(can_unshare()) + sys.argv[1:]
    os.execvp(command[0], command)
