"""Write the latest release's fixtures, with that release installed.

python -m tests.released.record CHECKOUT_OF_THE_RELEASE
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tests.released.interface import documented, flags, user_docs
from tests.released.yard import LOGIN, NOTIFY, RELEASES, answer, serve_yard
from tests.support.issuer import Browser
from tests.support.logins import code_on, link_for
from tests.support.postgres import Cluster
from tests.support.serving import AGENT, REVIEWER, eventually
from tests.support.shop import park_over_mcp, park_over_rest
from tests.support.upstream import Reply, Upstream

RELEASE = RELEASES[-1]
LABEL = {"picture": {"filename": "a.txt", "text": "fragile"}, "size": {"width": 2.5}}
SCRIPT = """import asyncio
await call("create_crate", {"wood": "pine", "slats": 2})
await asyncio.gather(*[call("delete_crate", {"code": code}) for code in ("one", "two")])
"scrapped"
"""


def fill(store):
    """Make a record of each kind, and return how the release shows them."""
    with Upstream() as upstream, serve_yard(RELEASE, upstream, store) as server:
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
        keyed = agent.invoke("create_crate", {"wood": "oak", "slats": 5}, "first").json
        ids["keyed"] = agent.invoke("delete_crate", {"code": "keyed"}, "second").json["approval_id"]
        assert reviewer.decide(park_over_rest(agent, LABEL, "print_label")).status == 200
        script = park_over_rest(agent, {"code": SCRIPT}, "run_script")
        result = agent.invoke("list_crates", {"page": 9}).json["result_id"]
        listed = reviewer.get("/approvals?status=all").json["approvals"]
        shown = {"keyed": keyed, "script": script, "result": result, "count": len(listed) + 1}
        shown["records"] = {name: reviewer.get(f"/approvals/{x}").json for name, x in ids.items()}
        shown["paused"] = reviewer.get(f"/approvals/{script}").json
        paths = agent.get("/openapi.json").json["paths"]
        routes = sorted(f"{method} {path}" for path, item in paths.items() for method in item)
        assert server.stop() == 0
    sign_in(store)
    return shown | {"unsent": leave_a_notice(store)}, routes


def sign_in(store):
    with Upstream() as api, serve_yard(RELEASE, api, store, "--user-login", env=LOGIN) as server:
        agent, browser = server.caller(AGENT), Browser("ann")
        issuer = browser.agree(link_for(agent, "list_crates"), follow=False).headers["Location"]
        asked = dict(parse_qsl(urlsplit(issuer).query))
        page = browser.visit(f"{asked['redirect_uri']}?code=granted&state={asked['state']}")
        assert agent.invoke("api_login", {"code": code_on(page)}).status == 200
        assert server.stop() == 0


def leave_a_notice(store):
    with Upstream() as upstream, serve_yard(RELEASE, upstream, store, env=NOTIFY) as server:
        upstream.reply = lambda sent: Reply(503) if sent.path.endswith("/hook") else answer(sent)
        approval_id = park_over_rest(server.caller(AGENT), {"code": "unsent"}, "delete_crate")
        eventually(lambda: "Retrying" in server.log)
        assert server.stop() == 0
    return approval_id


def save(name, data):
    (RELEASE / name).write_text(json.dumps(data, indent=1, sort_keys=True) + "\n")


def main():
    with tempfile.TemporaryDirectory() as folder:
        shown, routes = fill(Path(folder, "store"))
        with closing(sqlite3.connect(Path(folder, "store"))) as connection:
            (RELEASE / "sqlite.sql").write_text("\n".join(connection.iterdump()) + "\n")
    save("sqlite.json", shown)
    with Cluster() as cluster:
        url = cluster.url
        save("postgresql.json", fill(url)[0])
        (RELEASE / "postgresql.sql").write_text(cluster.dump())
    names = documented(user_docs(Path(sys.argv[1])))
    save("interface.json", {"names": names, "flags": flags(), "routes": routes})


if __name__ == "__main__":
    main()
