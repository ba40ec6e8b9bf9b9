"""Translate between a record, as a read gives it, and the body of a write."""

from typing import Any

from ..http.declare import HttpTool
from ..schemas.walk import TYPE_NAMES, JSONSchema, alternatives, types_of
from ..tools.tool import Arguments, Tool
from .diff import is_empty, letters, merged, same
from .records import unwrapped, wrapped

_TEXT_REFERENCES = ("id", "gid", "sid", "login", "username", "key", "name", "slug")
_UNWRITABLE: Any = object()
_EMPTY: dict[str, Any] = {"string": "", "array": [], "object": {}}


class WriteBody:
    """The record's fields in the body of one tool, by their names on the wire."""

    def __init__(self, tool: Tool) -> None:
        assert isinstance(tool, HttpTool)
        self._declared = declared = tool.declaration
        self._root = tool.input_schema
        self._place = tool.pairing.body if tool.pairing else ""
        self._replaces = tool.pairing is not None and tool.pairing.action == "replace"
        self._media_type = declared.body.media_type if declared.body else ""
        self._is_whole = bool(declared.body and declared.body.whole)
        properties = tool.input_schema.get("properties", {})
        own = [name for name in properties if declared.param(name).location == "body"]
        self._arguments = {declared.param(name).name or name: name for name in own}
        required = tool.input_schema.get("required", ())
        schema = {
            "properties": {wire: properties[name] for wire, name in self._arguments.items()},
            "required": [wire for wire, name in self._arguments.items() if name in required],
        }
        self._views = alternatives(
            [properties.get("body", {}) if self._is_whole else schema], self._root
        )
        for name in filter(None, self._place.split(".")):
            self._views = self._fields(self._views).get(name, [])
        if self._is_json_patch:
            self._views = []

    @property
    def _is_json_patch(self) -> bool:
        # Some frameworks name this media type for an ordinary object.
        return "json-patch" in self._media_type and not self._fields(self._views)

    @property
    def required(self) -> list[str]:
        return [name for view in self._views for name in view.get("required", ())]

    def sent(self, arguments: Arguments) -> Any:
        """The part of a call's arguments that is the record."""
        return unwrapped(self._body(arguments), self._place)

    def with_record(self, arguments: Arguments, record: Any) -> dict[str, Any]:
        """`arguments`, with a body that holds this record."""
        body, given = wrapped(record, self._place), self._body(arguments)
        if self._place and isinstance(given, dict):
            body = given | body
        rest = {k: v for k, v in arguments.items() if k not in self._arguments.values()}
        if self._is_whole:
            return rest | {"body": body}
        return rest | {self._arguments.get(name, name): value for name, value in body.items()}

    def writable(self, record: Any) -> Any:
        """A record as this tool would send it: only writable fields, and ids for linked records."""
        value = self._writable(record, self._views)
        return None if value is _UNWRITABLE else value

    def unwritable(self, record: Any) -> list[str]:
        """The writable fields whose values the record gives in a form that cannot be sent."""
        fields = self._fields(self._views) if isinstance(record, dict) else {}
        return [
            name
            for name, views in fields.items()
            if not is_empty(value := field_of(record, name))
            and self._writable(value, views) is _UNWRITABLE
        ]

    def predicted(self, record: Any, arguments: Arguments) -> Any:
        """What `writable(record)` would be after the call. Raises `ValueError` if that is unknown."""
        sent, before = self.sent(arguments), self.writable(record)
        if self._is_json_patch:
            return _patched(before, sent)
        if sent is None:
            sent = {}
        if type(sent) is not type(before):
            raise ValueError("its body does not have the form of the record")
        if self._replaces:
            return sent
        return merged(before, sent, by_item="strategic-merge" in self._media_type)

    def states(self, arguments: Arguments, before: Any, after: Any) -> tuple[Any, Any]:
        """The writable record before a call and after it, but for what others changed meanwhile."""
        sent, before, after = self.sent(arguments), self.writable(before), self.writable(after)
        are_objects = all(isinstance(one, dict) for one in (sent, before, after))
        if self._replaces or not sent or not are_objects:
            return before, after
        return before, before | {name: after.get(name) for name in sent}

    def restoring(self, now: Any, wanted: Any) -> Any:
        """The record to send so that `now` becomes `wanted`."""
        if self._replaces or not isinstance(wanted, dict):
            return self.writable(wanted)
        changed = [name for name in now | wanted if not same(now.get(name), wanted.get(name))]
        if self._is_json_patch:
            paths = {name: "/" + name.replace("~", "~0").replace("/", "~1") for name in changed}
            return [
                {"op": "add", "path": path, "value": wanted[name]}
                if name in wanted
                else {"op": "remove", "path": path}
                for name, path in paths.items()
            ]
        fields = self._fields(self._views)
        body = {name: wanted[name] for name in self.required if name in wanted}
        for name in changed:
            body[name] = self._setting(now.get(name), wanted.get(name), fields.get(name, []))
        return body

    def _setting(self, now: Any, wanted: Any, views: list[JSONSchema]) -> Any:
        """A whole value that also clears what it lacks, whether the API merges or replaces it."""
        is_json = "json" in self._media_type
        if isinstance(now, dict) and (isinstance(wanted, dict) or not is_json):
            fields, wanted = self._fields(views), wanted or {}
            others = self._inner(views, "additionalProperties")
            return {
                name: self._setting(now.get(name), wanted.get(name), fields.get(name, others))
                for name in wanted | {k: v for k, v in now.items() if v is not None}
            }
        kinds = _kinds(views)
        if wanted is not None or (is_json and (not kinds or "null" in kinds)):
            return wanted
        return next((empty for kind, empty in _EMPTY.items() if kind in kinds or not kinds), None)

    def _body(self, arguments: Arguments) -> Any:
        if self._is_whole:
            return arguments.get("body")
        params = {name: self._declared.param(name) for name in arguments}
        return {p.name or n: arguments[n] for n, p in params.items() if p.location == "body"}

    def _writable(self, value: Any, views: list[JSONSchema]) -> Any:
        kinds = _kinds(views)
        if not kinds:
            return value
        if value is None:
            return None if "null" in kinds else _UNWRITABLE
        if (kind := TYPE_NAMES.get(type(value))) not in ("object", "array"):
            return value if kinds - {"object", "array", "null"} else _UNWRITABLE
        if kind not in kinds:
            return _reference(value, kinds) if kind == "object" else _UNWRITABLE
        if kind == "array":
            item = self._inner(views, "items")
            items = [self._writable(one, item) for one in value]
            return _UNWRITABLE if any(one is _UNWRITABLE for one in items) else items
        fields = self._fields(views)
        found = {
            name: self._writable(one, inner)
            for name, inner in fields.items()
            if (one := field_of(value, name, _UNWRITABLE)) is not _UNWRITABLE
        }
        is_open = any(view.get("additionalProperties") not in (None, False) for view in views)
        if is_open or not any("properties" in view for view in views):
            others = self._inner(views, "additionalProperties")
            found = {k: self._writable(v, others) for k, v in value.items()} | found
        return {name: one for name, one in found.items() if one is not _UNWRITABLE}

    def _fields(self, views: list[JSONSchema]) -> dict[str, list[JSONSchema]]:
        fields: dict[str, list[JSONSchema]] = {}
        for view in views:
            for name, schema in view.get("properties", {}).items():
                if isinstance(schema, dict) and not schema.get("readOnly"):
                    fields.setdefault(name, []).extend(alternatives([schema], self._root))
        return fields

    def _inner(self, views: list[JSONSchema], keyword: str) -> list[JSONSchema]:
        return alternatives([view.get(keyword) for view in views], self._root)


def field_of(record: dict[str, Any], name: str, absent: Any = None) -> Any:
    """A record's value for a field of a body, which may be cased otherwise or name a link's id."""
    if name in record:
        return record[name]
    wanted, known = letters(name), {letters(key): value for key, value in record.items()}
    if wanted in known:
        return known[wanted]
    if wanted.endswith("id") and isinstance(linked := known.get(wanted[:-2]), dict):
        return linked.get("id", absent)
    links = known.get(f"{wanted[:-3]}s") if wanted.endswith("ids") else None
    if isinstance(links, list) and all(isinstance(one, dict) and "id" in one for one in links):
        return [one["id"] for one in links]
    return absent


def _kinds(views: list[JSONSchema]) -> set[str]:
    kinds: set[str] = set()
    for view in views:
        kinds.update(given := types_of(view))
        implied = (("properties", "object"), ("items", "array"), ("enum", "string"))
        kinds.update(kind for keyword, kind in implied if keyword in view and not given)
    return kinds


def _reference(linked: dict[str, Any], kinds: set[str]) -> Any:
    """The id or name by which a body refers to a record that a reply spells out."""
    if kinds & {"integer", "number"} and isinstance(linked.get("id"), int):
        return linked["id"]
    names = _TEXT_REFERENCES if "string" in kinds else ()
    return next((linked[name] for name in names if isinstance(linked.get(name), str)), _UNWRITABLE)


def _patched(record: Any, operations: Any) -> Any:
    import jsonpatch

    try:
        return jsonpatch.apply_patch(record, operations)
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError, KeyError):
        raise ValueError("its patch does not apply to the record") from None
