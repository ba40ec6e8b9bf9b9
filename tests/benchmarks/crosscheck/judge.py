"""Judge the calls on stdin against the document at argv[1]. Runs in the validators' environment."""

import base64
import email.policy
import io
import json
import re
import sys
import warnings
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from bravado_core.exception import SwaggerMappingError
from bravado_core.operation import Operation
from bravado_core.request import IncomingRequest, unmarshal_request
from bravado_core.spec import Spec
from jsonschema import ValidationError
from jsonschema_path import SchemaPath
from openapi_core import Config, OpenAPI
from openapi_core.templating.datatypes import TemplateResult
from openapi_core.templating.paths.datatypes import PathOperationServer
from openapi_core.templating.paths.finders import APICallPathFinder
from openapi_core.testing import MockRequest
from ruamel.yaml import YAML
from werkzeug.datastructures import Headers, ImmutableMultiDict
from werkzeug.http import parse_cookie


def load(path):
    if path.suffix == ".json":
        return json.loads(path.read_bytes())
    reader = YAML(typ="safe", pure=True)
    for tag in ("timestamp", "value"):
        reader.constructor.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value)
    return json.loads(json.dumps(reader.load(path)))


def cause_of(error):
    """The error's name, and the innermost thing that it complains of."""
    inner = error
    while inner.__cause__:
        inner = inner.__cause__
    inner = next(iter(getattr(inner, "schema_errors", ())), inner)
    place = "/".join(map(str, getattr(inner, "absolute_path", ())))
    message = " ".join(str(getattr(inner, "message", inner)).split())
    message = message if len(message) < 160 else f"{message[:60]} ... {message[-100:]}"
    return f"{type(error).__name__} {getattr(error, 'name', '')}/{place} {message}"


class AtAnyServer(APICallPathFinder):
    """The requests go to a made-up address, so the document's servers are not compared."""

    @staticmethod
    def servers_iterator(name, operations, spec, base_url=None):
        return (
            PathOperationServer(path, operation, None, result, TemplateResult("", {}))
            for path, operation, result in operations
        )


class OpenApiJudge:
    def __init__(self, root, uri):
        self._root, self._uri = root, uri

    def complaints(self, call):
        # Only this path, so that finding it is quick, and no credential to match.
        item = self._root["paths"][call["path"]]
        item = {
            key: without(part, "security") if isinstance(part, dict) else part
            for key, part in item.items()
        }
        route = call["path"].partition("#")[0].partition("?")[0]
        root = without(self._root, "security") | {"paths": self._root["paths"] | {route: item}}
        path, _, query = call["target"].partition("?")
        headers = Headers(call["headers"])
        request = MockRequest(
            "http://api.invalid",
            call["method"].lower(),
            unquote(path),
            data=call["body"],
            content_type=headers.get("Content-Type", ""),
        )
        request.parameters.query = ImmutableMultiDict(parse_qsl(query, keep_blank_values=True))
        request.parameters.header = headers
        request.parameters.cookie = parse_cookie(headers.get("Cookie", ""))
        root["paths"] = OnePath(root["paths"], route)
        spec = SchemaPath.from_dict(root, base_uri=self._uri)
        # It knows no `+json` type by itself.
        readers = {request.content_type: json.loads} if "+json" in request.content_type else {}
        config = Config(
            spec_validator_cls=None,
            path_finder_cls=AtAnyServer,
            extra_media_type_deserializers=readers,
        )
        api = OpenAPI(spec, config=config)
        return [cause_of(error) for error in api.request_validator.iter_errors(request)]


class OnePath(dict):
    """Lists one path, while references can still reach the others."""

    def __init__(self, paths, route):
        super().__init__({route: paths[route]})
        self._all = paths

    def __missing__(self, key):
        return self._all[key]


class SwaggerJudge:
    def __init__(self, root, uri):
        config = {"validate_swagger_spec": False, "use_models": False}
        self._spec = Spec(without(root, "security"), uri, config=config)

    def complaints(self, call):
        method = call["method"].lower()
        declared = without(self._spec.spec_dict["paths"][call["path"]][method], "security")
        try:
            operation = Operation.from_spec(self._spec, call["path"], method, declared)
            unmarshal_request(SwaggerRequest(call), operation)
        except (SwaggerMappingError, ValidationError) as error:
            return [cause_of(error)]
        return []


class SwaggerRequest(IncomingRequest):
    def __init__(self, call):
        path, _, query = call["target"].partition("?")
        template = "([^/]*)".join(map(re.escape, re.split(r"\{[^}]*\}", call["path"])))
        names = re.findall(r"\{([^}]*)\}", call["path"])
        self.path = dict(
            zip(names, map(unquote, re.fullmatch(template, path).groups()), strict=True)
        )
        self.query = grouped(parse_qsl(query, keep_blank_values=True))
        self.headers, self._body = Headers(call["headers"]), call["body"]
        self.form, self.files = {}, {}
        media_type = self.headers.get("Content-Type", "")
        if "urlencoded" in media_type:
            self.form = grouped(parse_qsl(self._body.decode(), keep_blank_values=True))
        elif "multipart" in media_type:
            head = f"Content-Type: {media_type}\r\n\r\n".encode()
            for part in email.message_from_bytes(
                head + self._body, policy=email.policy.HTTP
            ).iter_parts():
                name, data = (
                    part.get_param("name", header="Content-Disposition"),
                    part.get_payload(decode=True),
                )
                if part.get_filename():
                    self.files[name] = io.BytesIO(data)
                else:
                    self.form[name] = data.decode()

    def json(self, **options):
        is_json = "json" in self.headers.get("Content-Type", "")
        return self._body and (json.loads(self._body) if is_json else self._body.decode())


def grouped(pairs):
    return {k: v if len(v) > 1 else v[0] for k, v in ImmutableMultiDict(pairs).lists()}


def without(mapping, *keys):
    return {key: value for key, value in mapping.items() if key not in keys}


def verdict(judge, call):
    call["body"] = None if call["body"] is None else base64.b64decode(call["body"])
    try:
        complaints = judge.complaints(call)
    except Exception as error:  # noqa: BLE001 - the judge's own failure is a result too
        return "judge failed", f"{call['tool']}: {cause_of(error)}"
    return ("rejected", f"{call['tool']}: {complaints[0]}") if complaints else ("accepted", "")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    file = Path(sys.argv[1]).resolve()
    document = load(file)
    chosen = (SwaggerJudge if "swagger" in document else OpenApiJudge)(document, file.as_uri())
    json.dump([verdict(chosen, call) for call in json.load(sys.stdin)], sys.stdout)
