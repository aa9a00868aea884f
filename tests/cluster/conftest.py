"""A real Ray cluster on loopback: a head with no CPUs, and nodes that tests add and kill."""

import secrets

import pytest

_VARIABLES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray to loopback
    "RAY_AUTH_TOKEN": secrets.token_hex(16),  # or Ray writes one to the home folder
    "RAY_memory_monitor_refresh_ms": "0",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
}
_MEMORY = 80 * 2**20


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in _VARIABLES.items():
            patch.setenv(name, value)
        ray = pytest.importorskip("ray")
        from ray.cluster_utils import Cluster

        # This process asks cloud metadata servers where it is, even with usage reporting off.
        patch.setattr(ray._private.node.Node, "start_api_server", lambda *_, **__: None)
        head = {"num_cpus": 0, "object_store_memory": _MEMORY, "no_monitor": True}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


@pytest.fixture
def two_nodes(cluster):
    """Gives the address. Each node has one CPU."""
    while len(cluster.worker_nodes) < 2:
        cluster.add_node(num_cpus=1, object_store_memory=_MEMORY)
    return cluster.address
