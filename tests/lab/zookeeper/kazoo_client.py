"""Tries each kind of request with kazoo, and prints those that succeed."""

import json
import sys
import tempfile
import threading
from collections.abc import Callable
from queue import Queue

from kazoo.client import KazooClient, KazooState
from kazoo.exceptions import KazooException

task: dict[str, str] = json.load(sys.stdin)
path: str = task["path"]


def lock(client: KazooClient) -> None:
    with client.Lock(f"{path}/lock"):
        pass


REQUESTS: dict[str, Callable[[KazooClient], object]] = {
    "create": lambda client: client.create(f"{path}/child", b"hello", makepath=True),
    "get": lambda client: client.get("/".join(path.split("/")[:-1]) or "/"),
    "list": lambda client: client.get_children(path),
    "set": lambda client: client.set(path, b"changed"),
    "lock": lock,
    "delete": lambda client: client.delete(f"{path}/child"),
}


def succeeds(client: KazooClient, request: Callable[[KazooClient], object]) -> bool:
    """Kazoo 2.8 does not know the server's code for a missing login: it drops the session, and the call hangs."""
    outcome: Queue[bool] = Queue()

    def attempt() -> None:
        try:
            if task["login"]:
                client.add_auth("digest", task["login"])
            request(client)
            outcome.put(True)
        except KazooException:
            outcome.put(False)

    client.add_listener(lambda state: outcome.put(False) if state == KazooState.LOST else None)
    threading.Thread(target=attempt, daemon=True).start()
    return outcome.get()


with tempfile.NamedTemporaryFile("w") as authority:
    authority.write(task["ca"])
    authority.flush()
    for name, request in REQUESTS.items():
        client = KazooClient(task["uri"], use_ssl=True, ca=authority.name)
        client.start()
        if succeeds(client, request):
            print(name, end=" ")
        client.stop()
