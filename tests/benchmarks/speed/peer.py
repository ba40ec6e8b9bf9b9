"""FastMCP at its fastest, in its own environment: `peer.py DOCUMENT API_URL [SOCKET_FD]`."""

import json
import socket
import sys
from pathlib import Path

import httpx2
import uvicorn
import yaml_rs
from fastmcp import FastMCP

document, api_url, *descriptor = sys.argv[1:]
text = Path(document).read_text("utf-8")
spec = json.loads(text) if document.endswith(".json") else yaml_rs.loads(text, parse_datetime=False)
client = httpx2.AsyncClient(base_url=api_url, trust_env=False)
server = FastMCP.from_openapi(spec, client=client, validate_output=False)
if descriptor:
    app = server.http_app(stateless_http=True, json_response=True)
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_keep_alive=600)
    uvicorn.Server(config).run([socket.socket(fileno=int(descriptor[0]))])
