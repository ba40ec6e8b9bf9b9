"""Write a release's fixtures: `python -m tests.released.record`, with that release installed."""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from tests.released.interface import exported, flags
from tests.released.yard import RELEASE, serve_yard
from tests.support.postgres import Cluster
from tests.support.serving import AGENT, REVIEWER
from tests.support.shop import park_over_mcp, park_over_rest
from tests.support.upstream import Upstream

LABEL = {"picture": {"filename": "a.txt", "text": "fragile"}, "size": {"width": 2.5}}


def fill(store):
    """Make a record of each kind, and return how the release shows them."""
    with Upstream() as upstream, serve_yard(upstream, store) as server:
        agent, reviewer = server.caller(AGENT), server.caller(REVIEWER)
        ids = {
            status: park_over_rest(agent, {"code": status, "ids": [1, 2]}, "delete_crate")
            for status in ("pending", "done", "denied")
        }
        ids["multipart"] = park_over_rest(agent, LABEL, "print_label")
        ids["function"] = park_over_rest(agent, {"code": "function"}, "burn_crate")
        ids["partial"] = park_over_rest(agent, {"code": "partial"}, "scrap_crate")
        for name in ("approved", "edited"):
            ids[name], _ = park_over_mcp(agent, {"code": name}, "delete_crate")
        reviewer.decide(ids["done"], reason="Agreed.")
        reviewer.decide(ids["denied"], False, reason="Keep it.")
        reviewer.decide(ids["approved"])
        reviewer.decide(ids["edited"], edited_arguments={"code": "other"})
        keyed = agent.invoke("create_crate", {"wood": "oak"}, "first").json
        ids["keyed"] = agent.invoke("delete_crate", {"code": "keyed"}, "second").json["approval_id"]
        records = {name: reviewer.get(f"/approvals/{one}").json for name, one in ids.items()}
        paths = agent.get("/openapi.json").json["paths"]
        routes = sorted(f"{method} {path}" for path, item in paths.items() for method in item)
        assert server.stop() == 0
    return {"records": records, "keyed": keyed}, routes


def save(name, data):
    (RELEASE / name).write_text(json.dumps(data, indent=1, sort_keys=True) + "\n")


def main():
    with tempfile.TemporaryDirectory() as folder:
        shown, routes = fill(Path(folder, "store"))
        with closing(sqlite3.connect(Path(folder, "store"))) as connection:
            (RELEASE / "sqlite.sql").write_text("\n".join(connection.iterdump()) + "\n")
    save("sqlite.json", shown)
    with Cluster() as cluster:
        url = cluster.new_database()
        save("postgresql.json", fill(url)[0])
        (RELEASE / "postgresql.sql").write_text(cluster.dump(url))
    save("interface.json", {"names": exported(), "flags": flags(), "routes": routes})


if __name__ == "__main__":
    main()
