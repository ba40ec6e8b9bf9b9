"""The tools that the MCP conformance suite asks for by name."""

from toolnexus_runtime import Attachment, Registry, ToolResult, define_tool

TEXT = {"type": "string"}
IMAGE = Attachment("image/png", b"\x89PNG\r\n\x1a\n")
SOUND = Attachment("audio/wav", b"RIFF\0\0\0\0WAVE")
DOCUMENT = Attachment("application/pdf", b"%PDF-1.7")
RESULTS = {
    "test_simple_text": ToolResult("This is a simple text response for testing."),
    "test_error_handling": ToolResult("This tool always fails.", is_error=True),
    "test_logging_tool": ToolResult("Done, with no log message."),
    "test_image_content": IMAGE,
    "test_audio_content": SOUND,
    "test_embedded_resource": DOCUMENT,
    "test_multiple_content_types": ToolResult("Three kinds:", parts=[IMAGE, DOCUMENT]),
}
RICH_SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": TEXT}}},
    "properties": {"address": {"$ref": "#/$defs/address"}, "phone": TEXT, "email": TEXT},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["address"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}
HEADER_SCHEMA = {"type": "object", "properties": {"region": TEXT | {"x-mcp-header": "Region"}}}


def fixture(name, result="Done.", **options):
    return define_tool(lambda **_: result, name=name, description="A fixture.", **options)


registry = Registry(
    [
        *(fixture(name, result) for name, result in RESULTS.items()),
        fixture("json_schema_2020_12_tool", input_schema=RICH_SCHEMA),
        fixture("test_custom_header", input_schema=HEADER_SCHEMA),
        fixture("test_streaming_elicitation", confirm=True),
    ]
)
