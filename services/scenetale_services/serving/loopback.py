import ray
from ray.serve._private import replica

from scenetale_services.serving.access import is_loopback


def keep_replica_on_loopback() -> None:
    """After a replica's constructor, Serve opens a gRPC port on every interface, and has no
    setting for it. A Ray that is itself on loopback has no use for that."""
    address = ray.util.get_node_ip_address()
    if is_loopback(address):
        add_port = replica.add_port_to_grpc_server
        replica.add_port_to_grpc_server = lambda server, _: add_port(server, f"{address}:0")
