import asyncio
import datetime
import functools
import threading
from dataclasses import dataclass
from typing import Annotated, Literal

import pytest
from pydantic import Field

from toolnexus_runtime import Attachment, Effects, Registry, ToolContext, ToolResult, define_tool

pytestmark = pytest.mark.anyio


@dataclass
class Size:
    width: int


@define_tool
async def pack(
    count: Annotated[int, Field(description="How many.", ge=1)],
    ctx: ToolContext,
    wood: Literal["oak", "elm"] = "oak",
):
    """Pack crates."""
    return f"{count} {wood} for {ctx.caller}"


async def call(function, args=None, ctx=None, **options):
    return await Registry([define_tool(function, name="f", **options)]).call("f", args, ctx)


def test_the_declaration_comes_from_the_signature():
    assert (pack.name, pack.description, pack.source) == ("pack", "Pack crates.", "function")
    assert pack.input_schema == {
        "type": "object",
        "properties": {
            "count": {"type": "integer", "minimum": 1, "description": "How many."},
            "wood": {"type": "string", "enum": ["oak", "elm"], "default": "oak"},
        },
        "required": ["count"],
        "additionalProperties": False,
    }


def test_options_override_the_signature():
    schema, effects = {"type": "object"}, Effects(destructive=True)

    @define_tool(
        name="n", description="D.", input_schema=schema, confirm=True, effects=effects, tags="t"
    )
    def burn():
        """Unused."""

    assert (burn.name, burn.description, burn.input_schema) == ("n", "D.", schema)
    assert (burn.confirm, burn.effects, burn.tags) == (True, effects, ("t",))


async def test_the_context_is_passed_and_null_means_the_default():
    args = {"count": "2", "wood": None}
    result = await Registry([pack]).call("pack", args, ToolContext(caller="dock"))
    assert result.output == "2 oak for dock"


async def test_arguments_arrive_as_their_annotated_types():
    def describe(size: Size, day: "datetime.date", json: int | None = 1, **rest):
        return repr((size, day, json, rest))

    result = await call(describe, {"size": {"width": 3}, "day": "2030-01-02", "json": None, "x": 1})
    assert result.output == "(Size(width=3), datetime.date(2030, 1, 2), None, {'x': 1})"


async def test_the_raw_call_still_checks_types():
    result = await pack.execute({"count": 0})
    assert result.output.startswith("Invalid arguments: 'count'")
    assert result.error_kind == "tool-args-invalid"


@pytest.mark.parametrize(
    ("value", "output"),
    [
        ("text", "text"),
        (None, ""),
        (False, "false"),
        (
            {"size": Size(3), "é": datetime.date(2030, 1, 2)},
            '{"size":{"width":3},"é":"2030-01-02"}',
        ),
        (ToolResult("as it is"), "as it is"),
        (Attachment("image/png", b"123"), "[image/png, 3 bytes]"),
    ],
)
async def test_return_values(value, output):
    result = await call(lambda: value)
    assert (result.output, result.is_error) == (output, False)
    assert result.parts == ([value] if isinstance(value, Attachment) else [])


async def test_an_exception_is_an_error_result_without_the_callers_secret():
    def fail(ctx: ToolContext):
        raise TimeoutError(f"refused {ctx.credentials['KEY']}")

    result = await call(fail, ctx=ToolContext(credentials={"KEY": "sesame"}))
    assert (result.output, result.error_kind) == ("TimeoutError: refused ***", "tool-failed")


async def test_a_value_that_cannot_be_written_is_an_error_result():
    loop = []
    loop.append(loop)
    assert "Circular reference" in (await call(lambda: loop)).output


async def test_a_time_out_leaves_the_outcome_unknown():
    async def wait():
        await asyncio.Event().wait()

    result = await call(wait, ctx=ToolContext(timeout=0.01), timeout=600)
    assert result.output == "'f' timed out after 0.01 s. Its outcome is unknown."
    assert (result.error_kind, result.outcome_unknown) == ("tool-timeout", True)


async def test_blocked_functions_leave_the_loop_and_its_threads_free():
    released = threading.Event()
    calls = [asyncio.create_task(call(lambda: released.wait(30))) for _ in range(40)]
    await asyncio.sleep(0)
    await asyncio.to_thread(released.set)
    assert {result.output for result in await asyncio.gather(*calls)} == {"true"}


async def test_what_a_partial_binds_is_no_argument():
    def stamp(org: str, text: str, **rest):
        """Stamp a crate."""
        return f"{org}: {text}"

    tool = define_tool(functools.partial(stamp, org="acme"))
    assert (tool.name, tool.description) == ("stamp", "Stamp a crate.")
    assert list(tool.input_schema["properties"]) == ["text"]
    assert (await tool.execute({"text": "up"})).output == "acme: up"
    assert "is fixed" in (await tool.execute({"text": "up", "org": "mine"})).output


async def test_an_object_with_an_async_call():
    class Double:
        async def __call__(self, n: int):
            return n * 2

    assert (await call(Double(), {"n": 2})).output == "4"


def test_a_parameter_that_cannot_be_named_is_refused():
    with pytest.raises(ValueError, match="'values' cannot be given by name"):
        define_tool(lambda *values: None)


def test_changed_code_changes_the_fingerprint():
    def one():
        return 1

    def two():
        return 2

    first, second = (define_tool(f, name="f").fingerprint({}, ToolContext()) for f in (one, two))
    assert first != second
