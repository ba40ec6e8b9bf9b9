"""The list and the open calls follow the store."""

import re
import time

from playwright.sync_api import expect

from tests.support.old_records import old_record, store_old
from tests.support.review_page import PHONE, card, listed, polls, press, row, show_tab, visit
from tests.support.shop import park_over_mcp, park_over_rest, resume

HIDE = "Object.defineProperty(document, 'hidden', {value: %s, configurable: true})"


def expire(database, approval_id):
    database.load(
        f"UPDATE toolnexus_approvals SET deadline = {time.time()} WHERE id = '{approval_id}'"
    )


def test_cards_and_history_follow_calls_that_run_expire_or_are_denied(page, site, shop, database):
    order = shop.order(held=True)
    ran = park_over_mcp(site.agent, order)[0]
    expired, denied = (park_over_rest(site.agent, shop.order()) for _ in range(2))
    visit(page, site, ran, expired, denied)
    show_tab(page, "History")
    cards, rows = page.locator(".card .status"), page.locator(".row .status")
    site.reviewer.decide(ran)
    site.reviewer.decide(denied, False)
    expect(cards).to_have_text(["approved", "pending", "denied"])
    expect(rows).to_have_text(["denied", "approved"])
    expire(database, expired)
    connection = site.agent.send("POST", f"/approvals/{ran}/resume")
    expect(cards).to_have_text(["running", "expired", "denied"])
    expect(rows).to_have_text(["running", "expired", "denied"])
    shop.release(order)
    resume(site.agent, ran, 30)
    connection.close()
    expect(cards).to_have_text(["succeeded", "expired", "denied"])
    expect(rows).to_have_text(["succeeded", "expired", "denied"])
    record = site.reviewer.get(f"/approvals/{ran}").json
    expect(card(page, ran).locator("dt")).to_contain_text(["Asked", "Decided", "Ran"])
    times = card(page, ran).locator("time").evaluate_all("all => all.map(one => one.dateTime)")
    assert times == [record["created_at"], record["decision"]["decided_at"], record["ran_at"]]
    expect(card(page, expired).locator(".story")).to_contain_text("It never ran.")


def test_a_lost_connection_is_in_view_and_the_page_catches_up(page, site, shop):
    approval_id = park_over_rest(site.agent, shop.order() | {"note": list(range(10))}, "refund")
    page.set_viewport_size(PHONE)
    visit(page, site, approval_id)
    page.locator(".card .deny").scroll_into_view_if_needed()
    page.context.set_offline(True)
    expect(page.locator("#alert")).to_contain_text("cannot be reached")
    expect(page.locator("#alert")).to_be_in_viewport(ratio=1)
    site.reviewer.decide(approval_id, False)
    page.context.set_offline(False)
    expect(page.locator(".card .status")).to_have_text("denied")
    expect(page.locator("#alert")).to_be_hidden()


def test_calls_that_arrive_unseen_are_counted_and_all_reachable_newest_first(page, site, shop):
    ids = [park_over_rest(site.agent, shop.order())]
    visit(page, site)
    row(page, ids[0]).hover()
    page.evaluate(HIDE % "true")
    ids += [park_over_rest(site.agent, shop.order()) for _ in range(130)]
    expect(page).to_have_title("(131) Approvals")
    page.evaluate(HIDE % "false")
    expect(page.locator(".row").first).to_have_attribute("data-id", ids[-1])
    press(page, "Show older")
    expect(page.locator(".row")).to_have_count(131)
    assert listed(page) == ids[::-1]
    expect(page.locator("#more")).to_be_hidden()


def test_no_row_moves_under_the_pointer(page, site, shop):
    aimed_at, above = (park_over_rest(site.agent, shop.order()) for _ in range(2))
    visit(page, site)
    row(page, aimed_at).hover()
    place = row(page, aimed_at).bounding_box()
    site.reviewer.decide(above, False)
    new = [park_over_rest(site.agent, shop.order()) for _ in range(2)]
    expect(page.get_by_role("button", name="Show 2 new")).to_be_visible()
    expect(row(page, above).locator(".status")).to_have_text("denied")
    assert row(page, aimed_at).bounding_box() == place
    page.mouse.move(800, 20)
    expect(page.locator("#news")).to_be_hidden()
    assert listed(page) == [*new[::-1], aimed_at]


def test_on_a_touch_screen_new_rows_wait_to_be_asked_for(browser, site, shop):
    ids = [park_over_rest(site.agent, shop.order())]
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as context:
        page = context.new_page()
        visit(page, site)
        expect(page.locator(".row")).to_have_count(1)
        ids.append(park_over_rest(site.agent, shop.order()))
        expect(page).to_have_title("(2) Approvals")
        assert listed(page) == ids[:1]
        page.get_by_role("button", name="Show 1 new").tap()
        expect(page.locator(".row")).to_have_count(2)


def test_search_filters_and_the_open_call_survive_a_reload(page, site, shop):
    notes = "Zoë's parcel", "Zoë's letter", "a parcel"
    ids = [park_over_rest(site.agent, shop.order() | {"note": note}, "refund") for note in notes]
    site.reviewer.decide(ids[1])
    visit(page, site)
    page.get_by_label("Search").fill("ZOË parcel")
    expect(page.locator("#found")).to_have_text("1 found")
    assert listed(page) == [ids[0]]
    expect(page.locator(".count")).to_have_text(["2", "1"])
    page.get_by_label("Search").fill("zoë")
    show_tab(page, "History")
    page.get_by_label("Show only").select_option("Denied")
    expect(page.locator("#empty")).to_have_text("Nothing in the history matches.")
    page.get_by_label("Show only").select_option("Succeeded")
    row(page, ids[1]).click()
    page.reload()
    expect(card(page, ids[1]).locator(".request")).to_contain_text("letter")
    expect(page.get_by_label("Search")).to_have_value("zoë")
    assert listed(page) == [ids[1]]


def test_a_link_to_no_call_says_so(page, site):
    visit(page, site, f"apr_{'0' * 24}")
    expect(page.locator(".card .message")).to_have_text("No approval has that id.")


def test_an_idle_page_moves_little_among_ten_thousand_records(page, site, database):
    statuses = ["pending"] * 500 + ["done"] * 9500
    ids = store_old(database, [old_record(n, status=status) for n, status in enumerate(statuses)])
    visit(page, site, ids[0])
    expect(page.locator(".count")).to_have_text(["500", "9,500"])
    expect(page.locator(".request")).to_contain_text(re.compile("^DELETE"))
    polls(page, 1)
    requests = []
    page.on("requestfinished", lambda request: requests.append(request))
    polls(page, 3)
    moved = sum(sum(request.sizes().values()) for request in list(requests))
    assert 0 < moved / 3 < 3000
