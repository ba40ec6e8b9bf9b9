"""The reviewer's page, in Chromium at a phone's size. Screenshots go to pytest's tmp_path."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.needs import require
from tests.support.serving import AGENT, REVIEWER
from tests.support.shop import API_TOKEN, park_over_mcp, park_over_rest, status_of

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    path = require(
        shutil.which("chromium") or shutil.which("google-chrome"), "No Chromium on PATH."
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--no-proxy-server"])


@pytest.fixture
def site(serve_app):
    return serve_app()


@pytest.fixture
def page(browser, tmp_path):
    faults = []
    page = browser.new_page(viewport={"width": 375, "height": 740})
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield page
    page.screenshot(path=tmp_path / "page.png", full_page=True)
    page.close()
    assert faults == []


def sign_in(page, site, token=REVIEWER):
    page.goto(f"{site.url}/review")
    page.get_by_label("Reviewer token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize(
    ("token", "message"), [("wrong", "not valid"), (AGENT, "an agent's token")]
)
def test_only_a_reviewer_signs_in(page, site, token, message):
    sign_in(page, site, token)
    expect(page.locator("#alert")).to_contain_text(message)
    expect(page.locator("#desk")).to_be_hidden()


def test_a_pending_call_is_shown_as_text_and_fits_a_phone(page, site, shop):
    order = shop.order()
    park_over_rest(site.agent, order | {"note": f"{MARKUP}\u202e{'x' * 200}"}, "refund")
    sign_in(page, site)
    request = page.locator(".request")
    expect(request).to_contain_text(f"POST {shop.url}/refunds/{order['order_id']}")
    expect(request).to_contain_text(f"{MARKUP}\\u202e")
    expect(page.locator(".facts")).to_contain_text("Asked by agent")
    assert page.locator("main img").count() == 0 and API_TOKEN not in page.content()
    assert page.locator("html").evaluate("html => html.scrollWidth <= html.clientWidth")


def test_calls_are_approved_and_denied_and_kept_in_the_history(page, site, shop):
    orders = shop.order(), shop.order()
    approved, denied = (
        park_over_rest(site.agent, orders[0]),
        park_over_mcp(site.agent, orders[1])[0],
    )
    sign_in(page, site)
    first, second = (page.locator(f"[data-id={one}]") for one in (approved, denied))
    press(first, "Approve")
    expect(first.locator(".result")).to_contain_text("DELETE")
    second.get_by_label("Reason").fill("Wrong order.")
    press(second, "Deny")
    expect(second.locator(".decision")).to_contain_text("Wrong order.")
    assert [len(shop.hits(order)) for order in orders] == [1, 0]
    assert status_of(site.agent, denied) == "denied"
    press(page, "History")
    expect(page.locator(".status")).to_have_text(["denied", "done"])


def test_an_edit_is_previewed_before_it_can_be_approved(page, site, shop):
    order, large = shop.order(), 2**53 + 1
    park_over_rest(site.agent, order | {"cents": 900}, "refund")
    sign_in(page, site)
    press(page, "Edit")
    editor = page.get_by_label("Edited arguments")
    editor.fill(editor.input_value().replace(": 900", f": {large}"))
    expect(page.locator(".approve")).to_be_hidden()
    press(page, "Preview request")
    expect(page.locator(".request")).to_contain_text(str(large))
    press(page, "Approve")
    expect(page.locator(".decision")).to_contain_text("Edited and approved")
    assert [hit.json for hit in shop.hits(order)] == [{"cents": large}]
