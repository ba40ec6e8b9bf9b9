"""Certificates and proxies."""

import os
import ssl

import pytest
import trustme

from tests.support.declaring import declare, refused, sent
from tests.support.sockets import Peer, closed_port, forward_proxy, scripted
from tests.support.upstream import Reply, Upstream
from toolnexus_runtime import BaseUrl, Tls
from toolnexus_runtime.http.network import proxy_for

pytestmark = pytest.mark.anyio

TLS = Tls(ca_env="CA", cert_env="CERT", key_env="CERT_KEY")


@pytest.fixture
def authority(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("CA", str(tmp_path / "ca.pem"))
    return authority


@pytest.fixture
def client_certificate(authority, tmp_path, monkeypatch):
    certificate = authority.issue_cert("client.test")
    files = {"CERT": certificate.cert_chain_pems[0], "CERT_KEY": certificate.private_key_pem}
    for name, blob in files.items():
        blob.write_to_path(tmp_path / name)
        monkeypatch.setenv(name, str(tmp_path / name))
    return certificate


def secure(authority, name="127.0.0.1", *, wants_certificate=False):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    if wants_certificate:
        authority.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED
    return Upstream(tls=context)


def tool_for(server, method="GET"):
    return declare(method, BaseUrl(server.url, tls=TLS) + "/x")


async def test_a_private_authority_is_trusted_only_when_named(authority, monkeypatch):
    with secure(authority) as server:
        await sent(server, tool_for(server))
        monkeypatch.delenv("CA")
        result = await refused(server, tool_for(server, "POST"))
    assert result.output.startswith(f"TLS with {server.host} failed")
    assert "certificate verify failed" in result.output


async def test_a_certificate_for_another_name_is_refused(authority):
    with secure(authority, "other.test") as server:
        assert "mismatch" in (await refused(server, tool_for(server, "POST"))).output


async def test_a_server_that_speaks_no_tls_is_a_clear_error():
    async with scripted(Peer.hang, greeting=b"HTTP/1.1 400 Bad Request\r\n\r\n") as plain:
        result = await declare("POST", f"https://{plain.host}").execute()
    assert result.output.startswith(f"TLS with {plain.host} failed")
    assert not result.outcome_unknown


async def test_a_client_certificate_is_presented(authority, client_certificate, monkeypatch):
    with secure(authority, wants_certificate=True) as server:
        await sent(server, tool_for(server))
        client_certificate.private_key_and_cert_chain_pem.write_to_path(os.environ["CERT"])
        monkeypatch.delenv("CERT_KEY")
        await sent(server, tool_for(server))
        monkeypatch.delenv("CERT")
        assert server.host in (await refused(server, tool_for(server))).output


@pytest.mark.usefixtures("client_certificate")
async def test_a_client_certificate_does_not_follow_to_another_origin(authority):
    with secure(authority) as first, secure(authority, wants_certificate=True) as second:
        first.reply = Reply(302, "", {"Location": second.url})
        assert second.host in (await refused(second, tool_for(first))).output


async def test_a_replaced_file_is_read_again(authority):
    successor, bundle = trustme.CA(), os.environ["CA"]
    with secure(successor) as server:
        await refused(server, tool_for(server))
        successor.cert_pem.write_to_path(bundle)
        os.utime(bundle, (1, 1))
        await sent(server, tool_for(server))


@pytest.mark.parametrize("content", [None, "not a certificate"])
async def test_an_unusable_file_is_named(upstream, tmp_path, monkeypatch, content):
    file = tmp_path / "bundle.pem"
    if content:
        file.write_text(content)
    monkeypatch.setenv("CA", str(file))
    result = await refused(upstream, tool_for(upstream, "POST"))
    assert result.output.startswith(f"The TLS files cannot be loaded ({file})")


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
async def test_plain_requests_go_through_the_proxy(upstream, monkeypatch, variable):
    async with scripted(forward_proxy(upstream)) as proxy:
        monkeypatch.setenv(variable, f"me:pass@{proxy.host}")
        await sent(upstream, tool_for(upstream))
    assert proxy.heads[0].startswith(f"GET {upstream.url}/x ")
    assert "Proxy-Authorization: Basic bWU6cGFzcw==" in proxy.heads[0]


async def test_tls_is_tunnelled_through_the_proxy(authority, monkeypatch):
    with secure(authority) as server:
        async with scripted(forward_proxy(server)) as proxy:
            monkeypatch.setenv("HTTPS_PROXY", f"http://me:pass@{proxy.host}")
            request = await sent(server, tool_for(server))
    assert proxy.heads[0].startswith(f"CONNECT {server.host} ")
    assert "Proxy-Authorization" not in request.headers


async def test_no_proxy_is_obeyed(upstream, monkeypatch):
    with closed_port() as host:
        monkeypatch.setenv("HTTP_PROXY", f"http://{host}")
        monkeypatch.setenv("NO_PROXY", "other.test, 127.0.0.1")
        await sent(upstream, tool_for(upstream))


@pytest.mark.parametrize(
    ("scheme", "message"),
    [("http", "Could not connect to the proxy"), ("socks5", "HTTP_PROXY must be an http://")],
)
async def test_an_unusable_proxy_is_blamed(upstream, monkeypatch, scheme, message):
    with closed_port() as host:
        monkeypatch.setenv("HTTP_PROXY", f"{scheme}://me:sesame@{host}")
        result = await refused(upstream, tool_for(upstream, "POST"))
    assert result.output.startswith(message)
    assert "sesame" not in result.output


async def test_a_refused_tunnel_is_reported(authority, monkeypatch):
    with secure(authority) as server:
        async with scripted(lambda peer: peer.begin(status=407)) as proxy:
            monkeypatch.setenv("HTTPS_PROXY", proxy.url)
            result = await refused(server, tool_for(server, "POST"))
    assert result.output == f"The proxy refused to connect to {server.host}: HTTP 407."


async def test_netrc_is_never_read(upstream, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password sesame")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert "Authorization" not in (await sent(upstream, tool_for(upstream))).headers


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("10.0.0.0/8", "10.1.2.3:8080", "11.0.0.1"),
        ("a.test 192.168.1.7/24", "192.168.1.200", "192.168.1.7.test"),
        ("192.168.*", "192.168.4.5", "192.168.evil.test"),
        ("::1", "[::1]:8080", "[::2]"),
        ("[0:0::1]", "[::1]", "127.0.0.1"),
        ("[::1]:8080", "[::1]:8080", "[::1]:8081"),
        ("fd00::/8", "[fd12::7]", "[fe80::1]"),
        ("[fd00::]/8", "[fd12::7]:81", "10.0.0.1"),
        ("*.corp.example", "a.b.corp.example", "notcorp.example"),
        (".Corp.Example", "corp.example.", "corp.example.test"),
        ("api-*.test;b.test", "api-eu.test", "api.test"),
        ("api.test:443", "api.test", "api.test:8443"),
        ("https://api.test/", "api.test", "other.test"),
        ("bücher.test", "xn--bcher-kva.test", "bucher.test"),
        ("10.0.0.0/99, [, :, ., a..b, a.test", "a.test", "10.0.0.1"),
    ],
)
def test_no_proxy_takes_ranges_wildcards_and_ipv6(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.test")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for("https", direct), proxy_for("https", proxied)) == (None, "http://proxy.test")


@pytest.mark.parametrize("no_proxy", ["127.0.0.0/8", "a.test,*"])
async def test_a_range_or_a_star_in_no_proxy_is_obeyed(upstream, monkeypatch, no_proxy):
    with closed_port() as host:
        monkeypatch.setenv("HTTP_PROXY", f"http://{host}")
        monkeypatch.setenv("no_proxy", no_proxy)
        await sent(upstream, tool_for(upstream))
