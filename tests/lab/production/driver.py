"""Writes with the manual's client until its input ends, reads everything back, and tells which hosts it has used."""

import json
import sys
import threading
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
while not done.wait(0.2):
    number += 1
    try:
        result = session.execute(at_quorum("INSERT INTO shop.python (id) VALUES (%s)"), [number])
    except Exception as error:
        print(error, file=sys.stderr)
        continue
    written.add(number)
    coordinators.add(result.response_future.coordinator_host.address)

found = {row.id for row in session.execute(at_quorum("SELECT id FROM shop.python"))}
hosts = {host.address for host in session.cluster.metadata.all_hosts()}
print(json.dumps({"written": len(written), "lost": sorted(written - found), "used": sorted(coordinators), "known": sorted(hosts)}))
