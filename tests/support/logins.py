"""Connect a caller's own account, as its user would."""

import json
import re

from tests.support.issuer import Browser


def link_for(caller, tool="me"):
    answer = caller.invoke(tool)
    assert answer.problem == (403, "login-required"), answer.body
    return answer.json["login_url"]


def code_on(page):
    return re.search(r"<code>(.*)</code>", page.body.decode())[1]


def connect(caller, user):
    code = code_on(Browser(user).agree(link_for(caller)))
    assert caller.invoke("api_login", {"code": code}).json["result"] == "bank_tools: connected."


def user_in(answer):
    assert answer.status == 200, answer.body
    return json.loads(answer.json["result"])["user"]
