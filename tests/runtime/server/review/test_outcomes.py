"""Batches, scripts, edits and sign-ins: the page says what happened, where it can be seen."""

import base64
import re

from playwright.sync_api import expect

from tests.support.review_page import (
    PHONE,
    card,
    edit,
    listed,
    press,
    preview,
    row,
    show_tab,
    sign_in,
    token_of,
    type_over,
    visit,
)
from tests.support.serving import Caller
from tests.support.shop import park_over_mcp, park_over_rest, resume
from tests.support.upstream import Reply

HTML = "".join(f'<p class="line">Paragraph {n} of the letter.</p>\n' for n in range(1100))


def message(page):
    return page.locator(".card .message")


def park_script(site, *lines):
    return park_over_rest(site.agent, {"code": "\n".join(lines)}, "run_script")


def test_signing_out_stops_a_batch(page, site, shop):
    orders = [shop.order(held=True), shop.order(), shop.order()]
    ids = [park_over_rest(site.agent, order) for order in orders]
    visit(page, site, *ids, token=token_of("ada"))
    press(page, "Approve 3 calls")
    shop.await_hit(orders[0])
    press(page, "Sign out")
    sign_in(page, token_of("bo"))
    expect(page.locator("#viewer")).to_have_text("bo")
    shop.release(orders[0])
    expect(page.locator("#batch h2")).to_have_text("3 calls: 1 succeeded, 2 pending")
    expect(message(page).first).to_be_hidden()
    # Ada's batch would have gone on by the time that Bo's has ended.
    press(page, "Deny 2 calls")
    expect(page.locator("#batch h2")).to_have_text("3 calls: 1 succeeded, 2 denied")
    assert [len(shop.hits(order)) for order in orders] == [1, 0, 0]


def test_a_reload_is_said_to_have_cut_a_batch_short(page, site, shop):
    orders = [shop.order(held=True), shop.order(), shop.order()]
    visit(page, site, *(park_over_rest(site.agent, order) for order in orders))
    press(page, "Approve 3 calls")
    shop.await_hit(orders[0])
    page.reload()
    note = page.locator("#batch .message")
    expect(note).to_have_text("This batch was cut short, with 2 calls left undecided.")
    expect(note).to_be_in_viewport()
    shop.release(orders[0])


def test_a_batch_is_summed_up_in_view_and_its_reason_stays_with_it(page, site, shop):
    orders = [shop.order(Reply(500) if n in (1, 2) else None) for n in range(8)]
    ids = [park_over_rest(site.agent, order) for order in orders]
    visit(page, site, *ids[:2])
    page.get_by_label("Reason for all").fill("For those two.")
    page.goto(f"{site.url}/review#{','.join(ids)}")
    expect(page.locator(".card")).to_have_count(8)
    expect(page.get_by_label("Reason for all")).to_have_value("")
    press(page, "Approve 8 calls")
    summary = page.locator("#batch")
    expect(summary.locator("h2")).to_have_text("8 calls: 6 succeeded, 2 failed")
    expect(summary.get_by_role("link")).to_contain_text([one["order_id"] for one in orders[1:3]])
    for top in (0, 100_000):
        page.locator("#detail").evaluate("(pane, top) => pane.scrollTop = top", top)
        expect(summary).to_be_in_viewport(ratio=0.95)


def test_a_script_whose_writes_failed_is_a_failure(page, site, shop):
    orders = [shop.order(Reply(500)), shop.order(Reply(500)), shop.order()]
    approval_id = park_script(
        site,
        "import asyncio",
        "async def remove(order):",
        "    try:\n        await call('delete_order', order)\n    except Exception:\n        pass",
        f"await asyncio.gather(*[remove(order) for order in {orders}])",
    )
    visit(page, site, approval_id)
    press(page, "Approve")
    expect(message(page)).to_contain_text("2 writes of the script did not succeed.")
    expect(message(page)).to_have_attribute("data-tone", "bad")
    expect(page.locator(".progress")).to_contain_text("3 writes (2 failed, 1 done)")
    expect(page.locator(".write.bad")).to_contain_text(["HTTP 500", "HTTP 500"])
    show_tab(page, "History")
    expect(page.locator(".status")).to_have_text(["failed", "failed"])


def test_a_script_shows_what_it_wrote_after_a_denial(page, site, shop):
    order = shop.order()
    approval_id = park_script(
        site,
        f"try:\n    await call('delete_order', {order})",
        f"except Exception:\n    await call('update_order', {order})",
    )
    visit(page, site, approval_id)
    press(page, "Deny")
    expect(message(page)).to_contain_text("The script is told so, and may go on.")
    resume(site.agent, approval_id)
    expect(message(page)).to_contain_text("The script went on, and has made 1 other write.")
    expect(page.locator(".progress")).to_contain_text("The script has finished.")
    expect(page.locator(".write")).to_contain_text(["denied delete_order", "done update_order"])


def test_long_text_is_readable_on_a_phone_and_an_edit_inside_it_is_shown(page, site, shop):
    page.set_viewport_size(PHONE)
    visit(page, site, park_over_rest(site.agent, shop.order() | {"note": HTML}, "refund"))
    text = page.locator(".request .text")
    assert text.inner_text().startswith(HTML[:200])
    text.get_by_role("button", name="more characters").click()
    expect(text).to_contain_text("Paragraph 1099")
    expect(page.locator(".card .approve")).to_be_in_viewport(ratio=1)
    text.get_by_role("button", name="Show less").first.click()
    expect(text).not_to_contain_text("Paragraph 1099")
    press(page, "Edit")
    area = page.get_by_label("Edited arguments")
    assert "letter.</p>\n<p" in area.input_value()
    assert area.evaluate("area => area.scrollWidth <= area.clientWidth")
    type_over(page, " 700 of the letter", " 700 of the memo")
    type_over(page, "h 90 ", "h XC ")
    preview(page)
    expect(page.locator(".changes del")).to_have_text(["90", "letter"])
    expect(page.locator(".changes ins")).to_have_text(["XC", "memo"])
    expect(page.locator(".changes")).to_contain_text("Paragraph 700 of the")


def test_a_small_picture_is_shown_by_its_name_type_and_size(page, site):
    photo = {"filename": "dot.png", "base64": base64.b64encode(bytes(range(250)) * 4).decode()}
    visit(page, site, park_over_rest(site.agent, {"photo": photo}, "upload"))
    expect(page.locator(".file")).to_have_text("dot.png · image/png · 1 KB")


def test_an_edit_that_ran_is_said_to_have_run(page, site, shop):
    orders = shop.order(), shop.order()
    same, lost = (park_over_rest(site.agent, one | {"cents": 100}, "refund") for one in orders)
    visit(page, site, same)
    edit(page, ": 100", ": 1")
    colleague = Caller(site.port, token_of("bo"), prefix=site.agent.prefix)
    colleague.decide(same, edited_arguments={"cents": 1} | orders[0])
    expect(message(page)).to_contain_text(
        "by bo, with the same edit as yours. That edit is what ran"
    )

    row(page, lost).click()
    edit(page, ": 100", ": 1")
    preview(page)
    page.route(lambda url: "view=summary" in url, lambda route: route.abort())
    page.route("**/decide", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Approve")
    expect(message(page)).to_contain_text("is not known to be recorded")
    with page.expect_response("**/decide"):
        press(page, "Approve")
    page.unroute_all()
    expect(message(page)).to_have_text("Your approval was recorded. The call ran, and succeeded.")
    assert [[hit.json for hit in shop.hits(one)] for one in orders] == [[{"cents": 1}]] * 2


def test_the_budget_follows_an_edit_and_an_approval_that_it_stops(page, site, shop):
    approval_id, _ = park_over_mcp(site.agent, shop.order() | {"amount": 150}, "pay")
    visit(page, site, approval_id)
    edit(page, ": 150", ": 6000")
    press(page, "Preview request")
    expect(page.locator(".fault")).to_contain_text(re.compile(r"edit cannot be approved.*it\.$"))
    area = page.get_by_label("Edited arguments")
    area.fill(area.input_value().replace(": 6000", ": 900"))
    preview(page)
    expect(page.locator(".story")).to_contain_text("It needs 900, but only 500 is left.")
    press(page, "Approve")
    expect(message(page)).to_contain_text("cannot while its budget has too little left")
    expect(message(page)).to_have_attribute("data-tone", "bad")
    expect(page.locator(".story")).to_contain_text("It needs 900, but only 500 is left.")


def test_the_selection_outlasts_a_search_and_says_what_it_lost(page, site, shop):
    ids = [park_over_rest(site.agent, {"order_id": name}) for name in ("42", "420", "anvil")]
    page.set_viewport_size(PHONE)
    visit(page, site)
    for search, found in (("delete_order 42", ids[0]), ("anvil", ids[2])):
        page.get_by_label("Search").fill(search)
        page.wait_for_url(re.compile(search[-2:] + "#?$"))
        expect(page.locator(".row")).to_have_count(1)
        expect(row(page, found)).to_be_visible()
        page.get_by_label("Select all").check()
    expect(page.locator("#selected")).to_have_text("2 selected, 1 not in this list.")
    expect(page.get_by_role("button", name="Review 2")).to_be_in_viewport(ratio=1)
    site.reviewer.decide(ids[0], False)
    expect(page.locator("#selected")).to_contain_text("Unticked 1 call that no longer waits.")


def test_a_sign_in_lasts_across_tabs_and_a_sign_out_ends_it_in_all(browser, site, shop):
    approval_id = park_over_rest(site.agent, shop.order())
    with browser.new_context() as context:
        first, second = context.new_page(), context.new_page()
        visit(first, site)
        expect(first.locator("#desk")).to_be_visible()
        second.goto(f"{site.url}/review#{approval_id}")
        expect(card(second, approval_id).locator(".request")).to_be_visible()
        press(second, "Sign out")
        expect(first.get_by_label("Reviewer token")).to_be_visible()
        assert first.evaluate("localStorage.length") == 0


def test_the_address_and_the_connection_are_told_truly(page, site, shop):
    approval_id = park_over_rest(site.agent, shop.order())
    visit(page, site, approval_id[:-3])
    expect(page.locator("#cut-off")).to_be_visible()
    row(page, approval_id).click()
    expect(page.locator("#cut-off")).to_be_hidden()
    show_tab(page, "History")
    expect(page.locator(".row")).to_have_count(0)
    page.go_back()
    expect(page.locator("nav [aria-pressed=true]")).to_contain_text("Pending")
    expect(row(page, approval_id)).to_be_visible()

    page.set_viewport_size(PHONE)
    page.keyboard.press("Escape")
    page.route(lambda url: "view=summary" in url, lambda route: None)
    show_tab(page, "History")
    expect(page.locator("#alert")).to_contain_text("The server is not answering.")
    expect(page.locator("#empty")).to_have_text("This list could not be loaded.")
    assert listed(page) == []
    alert, sign_out = (page.locator(part).bounding_box() for part in ("#alert", "#sign-out"))
    assert alert["x"] + alert["width"] <= sign_out["x"]
