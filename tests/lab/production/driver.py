"""Writes with the manual's client until its input has ended and it has used every host since, and reads all back."""

import json
import sys
import threading
import time
from pathlib import Path

from cassandra import ConsistencyLevel
from cassandra.query import SimpleStatement
from cassandra_client import connect

session = connect(Path(sys.argv[1]), sys.argv[2])
done = threading.Event()
threading.Thread(target=lambda: (sys.stdin.read(), done.set()), daemon=True).start()


def at_quorum(text):
    return SimpleStatement(text, consistency_level=ConsistencyLevel.QUORUM)


session.execute("CREATE TABLE IF NOT EXISTS shop.python (id int PRIMARY KEY)", timeout=60)
print("writing", flush=True)
written, coordinators, number = set(), set(), 0
hosts = {host.address for host in session.cluster.metadata.all_hosts()}
# The driver tries a host that was down again only after a pause.
while not (done.is_set() and coordinators == hosts):
    time.sleep(0.2)
    number += 1
    try:
        result = session.execute(at_quorum("INSERT INTO shop.python (id) VALUES (%s)"), [number])
    except Exception as error:
        print(error, file=sys.stderr)
        continue
    written.add(number)
    if done.is_set():
        coordinators.add(result.response_future.coordinator_host.address)

found = {row.id for row in session.execute(at_quorum("SELECT id FROM shop.python"))}
print(json.dumps({"written": len(written), "lost": sorted(written - found), "used": sorted(coordinators), "known": sorted(hosts)}))
