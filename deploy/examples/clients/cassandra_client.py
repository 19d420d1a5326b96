"""Connects with the Python driver, from a folder in which a connection Secret or a user's is mounted."""

import ssl
from pathlib import Path

from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, Session
from cassandra.policies import DCAwareRoundRobinPolicy


def connect(secret: Path, contact_point: str | None = None) -> Session:
    def read(key: str) -> str:
        return (secret / key).read_text()

    profile = ExecutionProfile(load_balancing_policy=DCAwareRoundRobinPolicy(read("datacenter")))
    tls = {
        "ssl_context": ssl.create_default_context(cadata=read("ca.crt")),
        # Cassandra tells the driver of its members by address. Each member's certificate has this name.
        "ssl_options": {"server_hostname": read("host")},
    }
    cluster = Cluster(
        [contact_point or read("host")],
        port=int(read("port")),
        auth_provider=PlainTextAuthProvider(read("username"), read("password")),
        execution_profiles={EXEC_PROFILE_DEFAULT: profile},
        **(tls if read("tls") == "true" else {}),
    )
    return cluster.connect()
