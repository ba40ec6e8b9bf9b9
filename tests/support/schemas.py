"""Hypothesis strategies for JSON values, and for schemas that use every way of combining."""

from hypothesis import strategies as st

NAMES = st.sampled_from(["a", "b", "kind"])
SCALARS = st.sampled_from(["", "x", "7", "true", "[1]", 0, 1, 7, 2.0, 2.5, True, False, None])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)
TYPES = st.sampled_from(["string", "integer", "number", "boolean", "object", "array", "null"])


def _some(**keywords):
    """A schema with one to three of these keywords."""
    names = st.lists(st.sampled_from(sorted(keywords)), min_size=1, max_size=3, unique=True)
    return names.flatmap(lambda some: st.fixed_dictionaries({k: keywords[k] for k in some}))


_ASSERTIONS = {
    "type": TYPES | st.lists(TYPES, min_size=2, max_size=2, unique=True),
    "const": SCALARS,
    "enum": st.lists(SCALARS, min_size=1, max_size=3),
    "required": st.lists(NAMES, max_size=2, unique=True),
    "minimum": st.just(1),
    "minLength": st.just(1),
    "maxItems": st.just(1),
    "uniqueItems": st.just(True),
    "pattern": st.sampled_from(["^x", "^(?!x)"]),
}


def _combined(inner):
    member = inner | st.just({"$ref": "#/$defs/self"})
    several = st.lists(inner, min_size=1, max_size=3)
    tagged = st.builds(
        lambda tag, other: {"properties": {"kind": {"const": tag}, "a": other}}, SCALARS, member
    )
    return _some(
        type=TYPES,
        properties=st.dictionaries(NAMES, member, min_size=1),
        patternProperties=st.dictionaries(st.sampled_from(["^a", "^(?!a)"]), member, max_size=1),
        dependentSchemas=st.dictionaries(NAMES, inner, max_size=1),
        prefixItems=several,
        allOf=several,
        **dict.fromkeys(["anyOf", "oneOf"], st.lists(inner | tagged, min_size=1, max_size=3)),
        **dict.fromkeys(["items", "additionalProperties", "contains"], member),
        **dict.fromkeys(["not", "if", "then", "else", "propertyNames"], inner),
        **dict.fromkeys(["unevaluatedProperties", "unevaluatedItems"], inner),
    )


# A tool's schema, whose one argument `v` is of any kind and may be recursive.
SCHEMAS = st.recursive(st.booleans() | _some(**_ASSERTIONS), _combined, max_leaves=6).map(
    lambda schema: {"properties": {"v": {"$ref": "#/$defs/self"}}, "$defs": {"self": schema}}
)
