"""Read security schemes and requirements."""

import re
from typing import Any

from ..model import Security, SecurityScheme
from ..problems import Problems
from . import swagger2
from .refs import Document
from .values import as_dict, as_list, as_text

HTTP_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")

_GRANTS = {
    "password": "password",
    "authorizationCode": "authorization_code",
    "deviceAuthorization": "device_code",
}


def read_schemes(document: Document, problems: Problems) -> dict[str, SecurityScheme]:
    root = document.root
    components = as_dict(document.follow(root.get("components"), "components"))
    declared = components.get("securitySchemes") or root.get("securityDefinitions")
    service = as_text(as_dict(root.get("info")).get("x-serviceName"))
    schemes = {}
    for name, node in sorted(as_dict(document.follow(declared, "security schemes")).items()):
        place = f"security scheme {name}"
        fields = swagger2.security_scheme(as_dict(document.follow(node, place)))
        if _is_aws_signature(fields):
            schemes[name] = SecurityScheme(name, "aws", service=service)
        elif scheme := _scheme(name, fields):
            schemes[name] = scheme
        else:
            kind = as_text(fields.get("scheme") or fields.get("type"))
            problems.warn("Unsupported security scheme; use --header", place, kind)
    return schemes


def read_security(node: Any) -> Security:
    return [
        {name: [as_text(s) for s in as_list(scopes)] for name, scopes in option.items()}
        if isinstance(option, dict)
        else {as_text(option): []}
        for option in as_list(node)
    ]


def _is_aws_signature(fields: dict[str, Any]) -> bool:
    marks = (fields.get("x-amazon-apigateway-authtype"), fields.get("scheme"))
    return any(as_text(mark).lower() in ("awssigv4", "awss3", "aws4-hmac-sha256") for mark in marks)


def _scheme(name: str, fields: dict[str, Any]) -> SecurityScheme | None:
    kind = as_text(fields.get("type")).lower()
    if kind == "mutualtls":
        return SecurityScheme(name, "mutualTLS")
    if kind == "apikey":
        location = as_text(fields.get("in")).lower() or "header"
        parameter = as_text(fields.get("name")).strip()
        usable = HTTP_TOKEN.fullmatch(parameter) if location == "header" else parameter
        if usable and location in ("header", "query", "cookie"):
            return SecurityScheme(name, "apiKey", location, parameter)
    elif kind in ("http", "bearer"):
        prefix = as_text(fields.get("scheme")).strip() or "bearer"
        if prefix.lower() == "basic":
            return SecurityScheme(name, "basic")
        if prefix.lower() == "bearer":
            return SecurityScheme(name, "bearer")
        if HTTP_TOKEN.fullmatch(prefix) and prefix.lower() not in ("digest", "negotiate", "ntlm"):
            return SecurityScheme(name, "bearer", prefix=prefix)
    elif kind in ("oauth2", "openidconnect"):
        flows = as_dict(fields.get("flows"))
        in_order = [as_dict(flow) for flow in (flows.get("clientCredentials"), *flows.values())]
        return SecurityScheme(
            name,
            "oauth2",
            token_url=_first(in_order, "tokenUrl"),
            refresh_url=_first(in_order, "refreshUrl"),
            has_client_credentials="clientCredentials" in flows,
            token_urls={
                grant: url
                for flow, grant in _GRANTS.items()
                if (url := _first([flows.get(flow)], "tokenUrl"))
            },
            authorization_url=_first([flows.get("authorizationCode")], "authorizationUrl"),
            device_url=_first([flows.get("deviceAuthorization")], "deviceAuthorizationUrl"),
            discovery_url=_first([fields], "openIdConnectUrl")
            or _first([fields], "oauth2MetadataUrl"),
        )
    return None


def _first(nodes: list[Any], key: str) -> str | None:
    return next((url for node in nodes if (url := as_text(as_dict(node).get(key)).strip())), None)
