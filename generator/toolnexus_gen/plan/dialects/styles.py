"""How a nested value's names are spelled, which OpenAPI leaves to each framework."""

from dataclasses import replace
from operator import is_

from toolnexus_runtime import Encoding
from toolnexus_runtime.http.parameters import FORM, JSON, essence

from ...model import MediaType, Operation, Parameter
from .frameworks import Framework
from .outlines import Outlines
from .repairs import Repairs

_STYLES = {
    "dotted": Encoding(style="dotted"),
    "brackets": Encoding(style="deepObject"),
    "repeated": Encoding(style="form", explode=True),
    "commas": Encoding(style="form", explode=False),
    "json": Encoding(media_type=JSON),
}
_UNSAID = (
    "The document does not say how these lists of objects go in a query, so they are sent as "
    'a[0][b]. For a[0].b, give them `styles = { NAME = "dotted" }` in toolnexus.toml'
)


def repair_styles(
    operation: Operation, outlines: Outlines, framework: Framework, repairs: Repairs
) -> Operation:
    ruled = {name: style for styles in repairs.given("styles") for name, style in styles.items()}

    def by_rule(name: str) -> Encoding:
        repairs.used.add(("styles", name))
        return _STYLES[ruled[name]]

    def in_query(parameter: Parameter) -> Parameter:
        if parameter.name in ruled:
            return replace(parameter, encoding=by_rule(parameter.name))
        if (items := outlines.of(parameter.schema).items) is None:
            return parameter
        how = parameter.encoding
        is_unsaid = how.style in (None, "form") and how.explode is not False and not how.media_type
        if not (is_unsaid and outlines.of(items).properties):
            return parameter
        is_dotted = (
            repairs.make("dotted-names", parameter.name)
            if framework in ("aspnet", "spring")
            else repairs.make_if_told("dotted-names", _UNSAID, parameter.name)
        )
        return replace(parameter, encoding=_STYLES["dotted"]) if is_dotted else parameter

    def in_form(media: MediaType) -> MediaType:
        if essence(media.name) != FORM and not essence(media.name).startswith("multipart/"):
            return media
        names = [name for name in ruled if name in outlines.of(media.schema).properties]
        return replace(media, encoding=media.encoding | {name: by_rule(name) for name in names})

    parameters = [in_query(p) if p.location == "query" else p for p in operation.parameters]
    body = operation.body
    if body and ruled:
        body = replace(body, content=[*map(in_form, body.content)])
    is_same = body is operation.body and all(map(is_, parameters, operation.parameters))
    return operation if is_same else replace(operation, parameters=parameters, body=body)
