"""What a reviewer does on the page."""

import json
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from playwright.sync_api import expect

from tests.support.review_app import AUDIENCE, ISSUER
from tests.support.serving import REVIEWER
from toolnexus_runtime.server import APPROVER_SCOPE

PHONE, DESKTOP = {"width": 375, "height": 740}, {"width": 1200, "height": 800}

_KEY = ec.generate_private_key(ec.SECP256R1())
_CLOCK_SKEW_SECONDS = 30

JWKS = json.dumps(
    {"keys": [{**jwt.algorithms.ECAlgorithm.to_jwk(_KEY.public_key(), as_dict=True), "kid": "k"}]}
)


def token_of(name, seconds=600):
    """A reviewer's JWT that the server accepts for `seconds`."""
    claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": name, "scope": APPROVER_SCOPE}
    expiry = time.time() + seconds - _CLOCK_SKEW_SECONDS
    return jwt.encode(claims | {"exp": expiry}, _KEY, "ES256", {"kid": "k"})


def sign_in(page, token=REVIEWER):
    page.get_by_label("Reviewer token").fill(token)
    press(page, "Sign in")


def visit(page, site, *ids, token=REVIEWER):
    """Follow a link to these calls, and sign in."""
    page.goto(f"{site.url}/review#{','.join(ids)}")
    sign_in(page, token)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def show_tab(page, name):
    page.get_by_role("navigation").get_by_role("button", name=name).click()


def row(page, approval_id):
    return page.locator(f".row[data-id={approval_id}]")


def card(page, approval_id):
    return page.locator(f".card[data-id={approval_id}]")


def listed(page):
    return page.locator(".row").evaluate_all("rows => rows.map(row => row.dataset.id)")


def edit(page, old, new):
    """Open the editor, and type over the first `old` in it."""
    press(page, "Edit")
    type_over(page, old, new)


def type_over(page, old, new):
    select = "(area, old) => { const at = area.value.indexOf(old); "
    select += "area.focus(); area.setSelectionRange(at, at + old.length); }"
    page.get_by_label("Edited arguments").evaluate(select, old)
    page.keyboard.insert_text(new)


def preview(page):
    press(page, "Preview request")
    expect(page.locator(".changes")).not_to_be_empty()


def polls(page, count=2):
    """Wait for that many polls of the list."""
    for _ in range(count):
        page.wait_for_event("response", lambda response: "/approvals?" in response.url)


def hold_back_news(page):
    """Keep the page from learning anything until it next sends a decision."""
    decisions = []
    page.on("request", lambda request: request.url.endswith("/decide") and decisions.append(1))
    page.route(
        lambda url: "view=summary" in url,
        lambda route: route.continue_() if decisions else route.abort(),
    )
    expect(page.locator("#alert")).to_contain_text("cannot be reached")
