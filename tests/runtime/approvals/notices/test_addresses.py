import pytest

from tests.support.shop_tools import registry
from toolnexus_runtime import extras
from toolnexus_runtime.approvals.notices.addresses import read_addresses
from toolnexus_runtime.server import create_app


@pytest.mark.parametrize("separator", [" ", ",", " , ", "\n"])
def test_addresses_are_split_but_keep_their_own_commas(separator):
    urls = ["https://a.invalid/x,y", "json://b.invalid?to=c,d", "https://a.invalid/x,y"]
    addresses = read_addresses(separator.join([*urls, ""]), None)
    assert [address.label for address in addresses] == ["1 (https)", "2 (json)"]
    assert [one.digest for one in addresses] == [one.digest for one in read_addresses(urls, None)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"notify": "hush.invalid"}, "address 1 must start like"),
        ({"notify": "https://a.invalid https://:hush"}, r"address 2 \(https\) is not a valid URL"),
        ({"notify": "nothing://hush"}, "not one that Apprise can use"),
        ({"notify": "slack://hush"}, "not one that Apprise can use"),
        ({"notify_secret": "hush!"}, "must be whsec_"),
        ({"notify_secret": ""}, "must be whsec_"),
        ({"public_url": None}, "--public-url, or public_url="),
        ({"public_url": "https://me:hush@a.invalid"}, "no login"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(options, message, caplog):
    usable = {"notify": "https://a.invalid", "public_url": "https://b.invalid"}
    with pytest.raises(ValueError, match=message) as caught:
        create_app(registry, **usable | options)
    assert "hush" not in f"{caught.value}{caplog.text}"


def test_only_apprise_addresses_need_the_extra(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    assert read_addresses("https://a.invalid", None)
    with pytest.raises(ValueError, match=r"toolnexus-gen\[notify\]"):
        read_addresses("slack://a/b/c", None)
