"""Connects with kazoo, from a folder in which a connection Secret or a user's is mounted."""

from pathlib import Path

from kazoo.client import KazooClient


def connect(secret: Path) -> KazooClient:
    def read(key: str) -> str:
        return (secret / key).read_text()

    client = KazooClient(read("uri"), use_ssl=read("tls") == "true", ca=str(secret / "ca.crt"))
    client.start()
    client.add_auth("digest", f"{read('username')}:{read('password')}")
    return client
