import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.serving import eventually
from tests.support.shop import error_kind, park_over_mcp, resume, texts
from tests.support.shop_tools import registry
from tests.support.upstream import Reply
from toolnexus_runtime import Registry, define_tool

ROWS = [{"id": n, "name": f"Crate {n} é", "owner": {"login": "ann"}} for n in range(200)]
BODY = json.dumps({"total": 200, "rows": ROWS, "log": "x" * 3000 + "END"})


@pytest.fixture
def serve(serve_app, database):
    return lambda **options: serve_app(
        approvals=database.location, max_result_chars=1000, **options
    )


def stored(site, shop, body=BODY):
    return site.agent.call("get_order", shop.order(Reply(body=body)))["_meta"].get(
        "toolnexus/result_id"
    )


def read(caller, result_id, **more):
    return caller.call("read_result", {"result_id": result_id, **more})


def test_any_part_is_read_from_any_server_without_calling_the_api_again(serve, shop):
    one, two, order = serve(), serve(), shop.order(Reply(body=BODY))
    result = one.agent.call("get_order", order)
    result_id, note = result["_meta"]["toolnexus/result_id"], texts(result)[1]
    assert result_id in note and "{total, rows: [{id, name, owner: {login}}], log}" in note
    rows = []
    while part := json.loads(texts(read(two.agent, result_id, select="rows", offset=len(rows)))[0]):
        rows += part
    assert rows == ROWS
    assert texts(read(two.agent, result_id, select="log", offset=2999)) == ["xEND"]
    assert json.loads(texts(read(two.agent, result_id, offset=2))[0]).keys() == {"log"}
    over_rest = two.agent.get(f"/results/{result_id}?select=rows[].id&offset=198")
    assert over_rest.json["result"] == "[198,199]"
    assert error_kind(read(two.agent, result_id, select="lenght(@)")) == "tool-args-invalid"
    assert len(shop.hits(order)) == 1


def test_text_is_read_by_its_characters(serve, shop):
    site, body = serve(), "".join(f"line {n} é\0\n" for n in range(500))
    result_id, text = (
        site.agent.invoke("get_order", shop.order(Reply(body=body))).json["result_id"],
        "",
    )
    while len(text) < len(body):
        text += texts(read(site.agent, result_id, offset=len(text)))[0]
    assert text == body


def test_it_belongs_to_its_caller_also_after_an_approval(serve, shop):
    site = serve()
    approval_id, _ = park_over_mcp(site.agent, shop.order(Reply(body=BODY)))
    site.reviewer.decide(approval_id)
    first, again = (
        resume(site.agent, approval_id)["_meta"]["toolnexus/result_id"] for _ in range(2)
    )
    assert first == again and not read(site.agent, first)["isError"]
    for stranger in (site.other, site.reviewer):
        assert stranger.get(f"/results/{first}").problem == (404, "result-not-found")
    assert error_kind(read(site.agent, "\0")) == "result-not-found"


def test_it_expires_and_the_oldest_make_room(serve, shop):
    site = serve(result_quota_bytes=len(BODY.encode()) * 2 + 10)
    ids = [stored(site, shop) for _ in range(4)]
    assert [error_kind(read(site.agent, one)) for one in ids] == ["result-not-found"] * 2 + [
        None
    ] * 2
    assert stored(site, shop, BODY * 3) is None
    brief = serve(result_seconds=0.2)
    result_id = stored(brief, shop)
    eventually(lambda: error_kind(read(brief.agent, result_id)) == "result-not-found")


def test_with_the_store_down_or_storing_off_the_cut_result_is_still_given(serve, database, shop):
    site, off = serve(), serve(store_results=False)
    with database.down():
        results = [one.agent.call("get_order", shop.order(Reply(body=BODY))) for one in (site, off)]
    for result in results:
        assert (
            json.loads(texts(result)[0])["total"] == 200 and "read_result" not in texts(result)[1]
        )
    assert "read_result" not in str(off.agent.mcp("tools/list").json)
    assert stored(site, shop) is not None


def test_a_tool_of_the_same_name_keeps_it(serve_app, shop):
    own = define_tool(lambda: "own", name="read_result")
    site = serve_app(Registry([*registry, own]), max_result_chars=1000)
    assert texts(site.agent.call("read_result")) == ["own"]
    note = texts(site.agent.call("get_order", shop.order(Reply(body=BODY))))[1]
    assert "Call catalog_read_result with" in note


def test_each_of_many_results_that_come_at_once_can_be_read(serve, shop):
    site, bodies = serve(), [f"{number} {'x' * 2000} {number}" for number in range(80)]
    with ThreadPoolExecutor(16) as pool:
        ids = list(pool.map(lambda body: stored(site, shop, body), bodies))
    for result_id, body in zip(ids, bodies, strict=True):
        assert texts(read(site.agent, result_id, offset=1500))[0] == body[1500:]
