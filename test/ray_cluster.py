"""A real Ray cluster on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager
from tempfile import TemporaryDirectory

PROGRAM = """
import sys
from ray.cluster_utils import Cluster

node = {"num_cpus": 1, "object_store_memory": 200_000_000, "node_ip_address": "127.0.0.1"}
cluster = Cluster(True, head_node_args={**node, "include_dashboard": False})
cluster.add_node(**node)
print("address", cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@contextmanager
def two_nodes():
    """Each has one core. Gives the address."""
    # Its sockets go under this folder, and their paths must be short.
    with TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        with subprocess.Popen(
            [sys.executable, "-c", PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **settings, "RAY_TMPDIR": folder},
        ) as cluster:
            address = next(line for line in cluster.stdout if line.startswith("address")).split()[1]
            assert address.startswith("127.0.0.1:")
            yield address
