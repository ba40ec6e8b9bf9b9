"""Operations that say what they give back."""

from tests.support.documents import NUMBER, TEXT, document, fields, operation, parameter

FLAG = {"type": "boolean"}
URL = {"type": "string", "format": "uri"}


def list_of(item):
    return {"type": "array", "items": item}


THINGS = list_of(fields(id=TEXT, name=TEXT))
LIMIT = parameter("limit", schema=NUMBER)


def number(name, **keywords):
    return parameter(name, schema=NUMBER | keywords)


def answering(schema, *headers, media="application/json", status="200"):
    response = {"description": "Done.", "content": {media: {"schema": schema}}}
    return {status: response | {"headers": {name: {"schema": TEXT} for name in headers}}}


def listing(reply, *parameters, headers=(), schemas=None, **more):
    """A document whose one operation, `list_things`, is GET /things."""
    responses = answering(reply, *headers)
    paths = {"/things": {"get": operation("list_things", *parameters, responses=responses, **more)}}
    return document(paths, components={"schemas": schemas or {}})
