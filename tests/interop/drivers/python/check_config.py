"""Check a hosted stack's recipe against its vendor's own types. Nothing is sent."""

import importlib
import sys

from pydantic import TypeAdapter


def conforms(value, kind):
    # Validation drops unknown keys, so a misspelt one makes the two differ.
    assert TypeAdapter(kind).validate_python(value) == value


def letta_server(recipe):
    conforms(recipe.config, recipe.CreateStreamableHTTPMcpServerParam)


def openai_responses(recipe):
    conforms(recipe.tool, recipe.Mcp)


def foundry(recipe):
    # The model's constructor refuses a keyword that it does not have.
    assert recipe.tool.as_dict()["type"] == "mcp"


def agentcore(recipe):
    import botocore.session
    from botocore.validate import validate_parameters

    service = botocore.session.get_session().get_service_model("bedrock-agentcore-control")
    validate_parameters(recipe.target, service.operation_model("CreateGatewayTarget").input_shape)


globals()[sys.argv[1]](importlib.import_module(sys.argv[1]))
