import json

import pytest

from tests.support.shop import park_over_rest


def test_a_required_audit_refuses_calls_and_decisions_while_its_sink_fails(serve_app, shop):
    lines, is_full = [], False

    def sink(line):
        if is_full:
            raise OSError("No space left on device")
        lines.append(json.loads(line))

    site, order = serve_app(audit=sink, audit_required=True), shop.order()
    approval_id = park_over_rest(site.agent, order)
    is_full = True
    unrecorded = site.agent.invoke("get_order", shop.order()).json["call_id"]
    assert site.agent.invoke("update_order", order).problem == (503, "audit-unavailable")
    assert site.reviewer.decide(approval_id).problem == (503, "audit-unavailable")
    assert not shop.hits(order)
    is_full = False
    assert site.reviewer.decide(approval_id).status == 200
    assert lines[1]["call_id"] == unrecorded


def test_a_required_audit_needs_a_log(serve_app):
    with pytest.raises(ValueError, match="needs an audit log"):
        serve_app(audit=None, audit_required=True)


def test_a_line_is_ascii_whatever_a_caller_sends(serve_app):
    lines = []
    serve_app(audit=lines.append).agent.mcp("tools/call", {"name": "a\u2028\nb"})
    assert lines[0].isascii() and json.loads(lines[0])["tool"] == "a\u2028\nb"
