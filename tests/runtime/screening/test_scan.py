"""Model-labelled replies. `«…»` marks a secret, and everything else must stay. All are made up."""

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

# `<A32>` becomes 32 seeded characters when the test runs, so that this file holds nothing like a key.
REPLIES = r"""
/users {"Password":"«hunter2»","password_changed_at":"2024-01-02T03:04:05Z","has_password":"yes"}
/users {"newPassword":"«correct horse battery»","password_hint":"my first pet","passwordPolicy":"strict"}
/users {"password_hash":"$2b$12$<A53>","hashed_password":"<H64>","salt":"<H16>"}
/db {"DB_PASS":"«s3cret!»","db-pwd":"«oak»","bypass":"always","pass_rate":"0.93","compass":"north"}
/oauth {"access_token":"«<A40>»","refreshToken":"«<A40>»","token_type":"bearer","scope":"read"}
/oauth {"client_id":"<A32>","client_secret":"«<A32>»","token_endpoint":"https://a.example/token"}
/runners {"token":"«<A29>»","expires_at":"2030-01-01T00:00:00Z"}
/items {"nextPageToken":"<A48>","next_token":"<A48>","ContinuationToken":"<A60>","syncToken":"<A30>"}
/items {"pagination":{"token":"<A32>"},"cursor":"<A32>","metadata":{"continue":"eyJ<A60>"}}
/items {"next":"https://a.example/items?page_token=<A32>&limit=5"}
/usage {"total_tokens":12,"max_tokens":"4096","token":"the","tokenizer":"cl100k_base"}
/coins {"token":"0x<H40>","base_token":"USDC"}
/charges {"token":"tok_<A24>","idempotency_key":"<H32>","publishable_key":"pk_test_<A24>"}
/instances {"ClientToken":"<H8>-<H4>-<H4>-<H4>-<H12>","KeyName":"laptop"}
/keys {"results":[{"name":"Admin","key":"«<H64>»","uid":"<H8>-<H4>-<H4>-<H4>-<H12>"}]}
/user/keys [{"id":2,"key":"ssh-ed25519 AAAA<A64>","fingerprint":"SHA256:<A43>"}]
/objects {"Contents":[{"Key":"<H32>.png","ETag":"<H32>"}],"partitionKey":"<H32>"}
/issues {"key":"PROJ-12","project_key":"OPS","cache_key":"<H40>","sha":"<H40>"}
/iam {"AccessKeyId":"AKIA<U16>","SecretAccessKey":"«<A40>»","SessionToken":"«<A120>»"}
/storage/listKeys {"keys":[{"keyName":"key1","value":"«<A86>==»","permissions":"FULL"}]}
/bus {"primaryKey":"«<A43>=»","table":{"primaryKey":"id"}}
/apps {"apikey":"«<H32>»","X-API-Key":"«<A24>»","api_key_id":"<A20>","api_key_prefix":"<A8>"}
/apps {"signingSecret":"«<H32>»","secret_key_base":"«<H64>»","secret_id":"<H32>","secretName":"db"}
/pods {"imagePullSecrets":[{"name":"regcred"}],"existingSecret":"my-tls","secretKeyRef":{"name":"db","key":"password"}}
/pods {"env":[{"name":"API_TOKEN","value":"«abc123»"},{"name":"LOG_LEVEL","value":"debug"}]}
/pods {"args":["--password","«oak-1»","--token=«<A20>»","--token-file=/run/token"]}
/containers {"Cmd":["redis-server","--requirepass","«oak-1»"],"Run":"app --db-password «oak-2» --token-ttl 5"}
/containers {"Env":["PATH=/usr/bin","POSTGRES_PASSWORD=«oak»","PWD=/home/app","STRIPE_KEY=«<A30>»"]}
/tags [{"Key":"db_password","Value":"«oak»"},{"Key":"team","Value":"blue"}]
/vars [{"key":"DEPLOY","value":"«oak»","masked":true},{"key":"REGION","value":"eu","masked":false}]
/params {"Name":"/app/db","Type":"SecureString","Value":"«oak»","Version":3}
/har {"headers":[["Authorization","«Bearer <A30>»"],["Accept","*/*"]]}
/hooks {"headers":{"Authorization":"«Basic <A20>»","Cookie":"«sid=<A20>»"},"auth":"oauth2"}
/things {"kind":"Secret","metadata":{"name":"db"},"data":{"user":"«YWRh»"},"type":"Opaque"}
/things {"kind":"ConfigMap","data":{"user":"ada"}}
/things {"applied":"{\"kind\":\"Secret\",\"stringData\":{\"user\":\"«ada»\"}}"}
/vault/secrets/{name} {"value":"«oak»","id":"https://v.example/secrets/a/<H32>"}
/secretsmanager {"ARN":"arn:aws:secretsmanager:eu-west-1:1:secret:db-<A6>","SecretString":"«oak-9»"}
/db {"uri":"mongodb+srv://ada:«p%40ss»@c.example/db","repo":"ssh://git@a.example/r.git"}
/db {"dsn":"Server=a.example;User Id=sa;Password=«oak 1»;Encrypt=true"}
/db {"conn":"AccountName=a;AccountKey=«<A86>==»;EndpointSuffix=a.example"}
/db {"jdbc":"jdbc:mysql://a.example/db?user=ada&password=«oak»&ssl=true","cache":"redis://:«oak»@a.example"}
/db {"go":"ada:«oak»@tcp(a.example:3306)/db"}
/repos {"clone":"https://«<H40>»@a.example/r.git","email":"ada@a.example"}
/files {"url":"https://a.example/f?sv=2022&sig=«<A43>%3D»&sp=r"}
/alerts {"to":"https://hooks.slack.com/services/T0/B0/«<A24>»"}
/notes {"a":"use «ghp_<A36>» here","b":"«xoxb-1<H11>-<A24>»","c":"«sk_test_<A24>»","d":"«glpat-<A20>»"}
/notes {"a":"«sk-proj-<A48>»","b":"«AIza<A35>»","c":"«eyJ<A20>.eyJ<A40>.<A43>»","d":"task-<A32>"}
/certs {"pem":"«-----BEGIN EC <PRIVATE> KEY-----\n<A64>\n-----END EC <PRIVATE> KEY-----»"}
/certs {"public_key":"<A44>","certificate":"-----BEGIN CERTIFICATE-----\n<A64>","key_id":"<H16>"}
/mfa {"recovery_codes":["«<H10>»","«<H10>»"],"uri":"otpauth://totp/a?secret=«<U32>»&issuer=a"}
/config {"password":"","secret":"********","token":"${TOKEN}","api_key":"[REDACTED]"}
/errors {"password":["This field is required."],"detail":"Invalid token: please sign in again"}
/docs {"body":"Reset your password: click the link. The key: value pairs are sorted."}
/file db:\n  password: «oak-1»\n  host: a.example
/file <user><password>«oak»</password><name>ada</name></user>
/file export GITHUB_TOKEN="«oak»"\nexport EDITOR=vi
/logs curl -H 'Authorization: Bearer «<A32>»' https://a.example
/logs curl -sS -u ada:«oak» https://a.example && curl "https://a.example/?a&b" --user 'ada:«oak 1»'
/jobs {"run":"curl -X POST \\\n  -su \"ada:«oak»\" https://a.example"}
/logs curl -u ada:$API_PASSWORD https://a.example && docker run -u 1000:1000 -p 80:80 app
/logs curl -u ada https://a.example | sort -u a:b
/logs mysqldump -u root -p«oak» --port 3306 shop; mysql -u root -p shop
/logs sshpass -p '«oak 1»' ssh -p 22 a.example
/logs docker login -u ada -p «oak» a.example && docker run -p 80:80 mysql -p
/jobs {"run":"docker login a.example -u \"ada\" -p \"«oak»\""}
/logs mysql -h mysql -p«oak»
/logs redis-cli -h a.example -a «oak» ping
/logs keytool -list -keystore app.jks -storepass «oak» -alias app
/pods {"args":["-api-key","«oak-1»","-token-file","/run/token"]}
/file machine a.example login ada password «oak»
/files {"content":"machine a.example\n\tlogin ada\n\tpassword «oak»\n"}
/file port 6379\nrequirepass «oak»\nmasterauth "«oak 1»"\n# requirepass is not set
/docs {"body":"Your login and password are needed. A machine account password lasts a month."}
/tokens «<A40>»
/devices {"pin":"«4821»","gpio_pin":"17","snmp_community":"«n0t-public»","community":"python"}
/ldap {"bindCredential":["«Sup3r$ecret»"],"credential":"ldap-prod"}
/items {"link":"https://a.example/u?$skiptoken=<A60>","resumptionToken":"<A30>"}
/secret/data/{path} {"data":{"data":{"foo":"«bar-1»"},"metadata":{"version":"3"}}}
/secrets/{s}/versions/{v}:access {"name":"projects/1/secrets/db","payload":{"data":"«<A24>»"}}
/secrets {"secrets":{"STRIPE":{"raw":"«<A32>»","computed":"«<A32>»","note":"for billing"}}}
/secrets {"data":[{"id":"<A24>","name":"db"}]}
/api_keys {"data":{"id":"<H32>","attributes":{"key":"«<H32>»","name":"ci"}}}
/api_key {"id":"<A20>","api_key":"«<A22>»","encoded":"«<A58>==»"}
/tokens/provision {"id":9,"key":"«<H40>»"}
/tokens {"sha1":"«<H32>0123abcd»","token_last_eight":"0123abcd","hash":"<H40>"}
/acl {"AccessorID":"<H32>","SecretID":"«<H32>»"}
/init {"keys":["«<H66>»","«<H66>»"],"root_token":"«<A28>»"}
/swarm {"ID":"<A25>","JoinTokens":{"Worker":"«<A50>»","Manager":"«<A50>»"}}
/apps {"mobileKey":"«<A36>»","employeeKey":"<H8>-<H4>-<H4>-<H4>-<H12>","S3Key":"<H32>"}
/events {"routing_key":"«<H32>»","binding":{"routing_key":"orders.created.v2"}}
/jwk {"kty":"EC","kid":"<A43>","x":"<A43>","d":"«<A43>»"}
/jwk {"kty":"oct","k":"«<A43>»","sensitive":true,"value":"«oak»"}
/kms {"CiphertextBlob":"<A90>","Plaintext":"«<A43>=»"}
/mail {"plaintext":"See you at 10:30 in room B2."}
/clusters {"kubeconfig":"«<A300>»"}
/items {"fields":[{"id":"<A26>","type":"CONCEALED","value":"«oak»"}]}
/wallets {"seed_phrase":"«able acid aunt also area army»","wpaKey":"«summer24!»"}
/pods {"annotations":{"checksum/secret":"<H64>"}}
/escaped {"pass\u0077ord":"«oak»"}
/stream {"a":1}\n{"password":"«oak»"}
"""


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


@pytest.mark.parametrize("line", REPLIES.strip().split("\n"), ids=lambda line: line[:40])
def test_secrets_are_hidden_and_look_alikes_stay(line):
    route, text = expanded(line)
    expected = re.sub("«[^»]*»", HANDLE, text).replace("\\u0077", "w")
    assert screened(re.sub("[«»]", "", text), route) == expected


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
