"""The replies are model-labelled. `«…»` marks a secret, and all else must stay. All are made up."""

import json
import random
import re
import string
from itertools import product
from pathlib import Path
from statistics import mean

import pytest

from toolnexus_runtime import http_tool
from toolnexus_runtime.screening import scan
from toolnexus_runtime.screening.context import is_credential_route
from toolnexus_runtime.screening.places import Place
from toolnexus_runtime.screening.scan import Scan
from toolnexus_runtime.screening.texts import may_hold_secret

HANDLE = "tnx_secret_" + "0" * 24
ALPHABETS = {"A": string.ascii_letters + string.digits, "H": "0123456789abcdef"}
ALPHABETS["U"] = string.ascii_uppercase + "234567"

# `<A32>` becomes 32 seeded characters when the test runs, so that no file holds nothing like a key.
REPLIES = Path(__file__).with_name("replies.txt").read_text("utf-8").splitlines()


def expanded(line):
    seeded = random.Random(line)
    route, text = line.replace("<PRIVATE>", "PRIVATE").split(" ", 1)
    text = re.sub(
        r"<([AHU])(\d+)>", lambda m: "".join(seeded.choices(ALPHABETS[m[1]], k=int(m[2]))), text
    )
    return route, text if route not in ("/file", "/stream") else text.replace("\\n", "\n")


def screened(text, route="/things", **fields):
    tool = http_tool(name="t", description="", method="GET", url="http://a.example", **fields)
    if not (fields or may_hold_secret(text) or is_credential_route(route)):
        return text
    return Scan(tool, Place("", route, (), "", (), ()), lambda *_: HANDLE, (), ()).body(text)


@pytest.mark.parametrize("line", REPLIES, ids=lambda line: line[:40])
def test_secrets_are_hidden_and_look_alikes_stay(line):
    route, text = expanded(line)
    expected = re.sub("«[^»]*»", HANDLE, text).replace("\\u0077", "w")
    assert screened(re.sub("[«»]", "", text), route) == expected


@pytest.mark.parametrize("indent", [None, 2])
def test_the_quick_test_sees_each_reply_in_any_layout_and_inside_a_string(indent):
    for route, text in map(expanded, REPLIES):
        if "«" in text and text.startswith(("{", "[")) and route not in ("/file", "/stream"):
            layout = json.dumps(json.loads(re.sub("[«»]", "", text)), indent=indent)
            if may_hold_secret(re.sub("[«»]", "", text)):
                assert may_hold_secret(layout) and may_hold_secret(json.dumps([layout])), text


def test_most_secrets_and_few_look_alikes_are_hidden_in_replies_that_shaped_no_rule():
    """There `‹…›` marks a look-alike. Write new replies before you mend a miss among these."""
    hidden = {"«": [], "‹": []}
    for line in Path(__file__).with_name("held_out.txt").read_text("utf-8").splitlines():
        route, text = expanded(line)
        shown = screened(re.sub("[«»‹›]", "", text), route)
        for mark, value in re.findall("([«‹])([^»›]*)", text):
            hidden[mark].append(value not in shown)
    assert mean(hidden["«"]) >= 0.9 and mean(hidden["‹"]) <= 0.05


SECRET_NAMES = """
    password passwd passphrase passcode pass pwd pw psk db_pass db_pw requirepass masterauth bindpw
    secret secrets secret_b64 token token2 api_key access_key private_key credential authorization
    cookie auth jwt bearer kubeconfig pin mnemonic otp recovery_code backup_codes scratch_codes
    totp_seed mfa_seed seed_phrase key_unlock encryption_salt snmp_community community_string
    plaintext password_value sig signature x_amz_signature session sessionid session_id is_secret
    sensitive masked secure secured secure_string securestring concealed secret_text secret_list
"""
WAYS_TO_NAME = (
    *('{"%s":"%s"}', '{"%s":["%s"]}', '{"name":"%s","value":"%s"}', '["--%s","%s"]'),
    *('{"type":"%s","value":"%s"}', '{"%s":true,"value":"%s"}'),
    *("%s=%s", "%s: %s", "run --%s %s", "<%s>%s</a>", "'%s' => '%s'", "https://a.example/?a&%s=%s"),
    *("run -%s %s", '["-%s","%s"]', "%s %s"),
)


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_the_quick_test_passes_over_nothing_that_the_search_would_hide(name, monkeypatch):
    monkeypatch.setattr(scan, "may_hold_secret", lambda text: True)
    search = Scan(None, Place("", "", (), "", (), ()), lambda *_: HANDLE, (), ()).body
    pascal = name.title().replace("_", "")
    spellings = name, name.upper(), name.replace("_", "-"), pascal, name[0] + pascal[1:]
    values = expanded("/ <A32>")[1], "4821"
    texts = [way % given for way in WAYS_TO_NAME for given in product(spellings, values)]
    # Go, Gson and .NET escape these characters inside a JSON string.
    escapes = {ord(character): f"\\u{ord(character):04x}" for character in "&<>='\""}
    texts += [json.dumps([text]) for text in texts] + [f'["{t.translate(escapes)}"]' for t in texts]
    hidden = [text for text in texts if search(text) != text]
    assert hidden
    assert [text for text in hidden if not may_hold_secret(text)] == []


@pytest.mark.parametrize("secret", ['"password": "oak"', "eyJ<A9>.eyJ<A9000>.<A9>"])
def test_the_quick_test_finds_a_secret_wherever_a_long_text_is_sliced(secret):
    secret = expanded(f"/ {secret}")[1]
    edges = range(0, 1024 * 1024, 32 * 1024)
    for before in (edge - back for edge in edges[1:] for back in (5, len(secret) - 1)):
        assert may_hold_secret(" " * before + secret), before
        assert may_hold_secret(" " * before + secret + " " * 600_000), before
    assert not may_hold_secret(" " * 2_000_000)


def test_a_reply_keeps_its_digits_and_without_a_secret_its_bytes():
    text = '{ "key": 1.10, "n": 123456789012345678901234567890 }'
    assert screened(text) == text
    assert '1.10,"n":123456789012345678901234567890' in screened(text[:-1] + ',"password":"a"}')


def test_a_secret_is_hidden_where_the_same_reply_repeats_it():
    assert "oak-12345" not in screened('{"password":"oak-12345","hint":"it is oak-12345"}')


def test_a_lone_surrogate_does_not_switch_screening_off():
    assert "oak" not in screened('{"a":"\ud800","password":"oak"}')


def test_declared_fields_match_by_whole_path_or_by_its_end():
    text = json.dumps({"data": {"a": "x"}, "rows": [{"data": {"a": "x"}}]})
    assert screened(text, secrets=["$.data.*"]).count(HANDLE) == 1
    assert screened(text, secrets=["data.*"]).count(HANDLE) == 2
    assert screened(text, secrets=["data"], reveal=["rows[].data"]).count(HANDLE) == 1
    assert screened(text, redact=["a"], reveal=["*"]).count(HANDLE) == 2


@pytest.mark.parametrize("pattern", ["", "a..b", "a[0]", "pass*", 3])
def test_a_pattern_that_names_no_field_is_refused(pattern):
    with pytest.raises(ValueError, match="names no field"):
        screened("{}", redact=[pattern])


def test_json_that_breaks_off_gives_no_declared_secret_away():
    line = '{"data":{"a":"oak"}}'
    assert screened(line[:-2], secrets=["data"]) == HANDLE
    stream = screened(f"{line}\n{line[:-2]}", secrets=["data"])
    assert stream == f"{line.replace('oak', HANDLE)}\n{HANDLE}"


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_harmless_fields_pass_the_quick_test_and_cover_no_secret(count, separators):
    rows = [{"key": "OPS-1", "nextPageToken": "a", "page_token": "b"}] * count
    assert not may_hold_secret(json.dumps(rows, separators=separators))
    for at, name in product((0, count), ("api_key", "api-key", "password")):
        with_secret = [*rows[:at], {name: "oak"}, *rows[at:]]
        assert may_hold_secret(json.dumps(with_secret, separators=separators)), (at, name)
