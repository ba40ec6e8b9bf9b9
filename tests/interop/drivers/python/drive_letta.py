"""Drives Letta Code's command line, with a local agent whose home is the folder at argv[2]."""

import json
import os
import subprocess
import sys
from pathlib import Path

recipe, home = map(Path, sys.argv[1:])
os.environ |= {"HOME": str(home), "DO_NOT_TRACK": "1", "DISABLE_AUTOUPDATER": "1"}


def letta(*arguments):
    command = [Path(sys.executable).with_name("letta"), *arguments]
    done = subprocess.run(command, cwd=home, input="", capture_output=True, text=True, check=False)
    return done.stdout or done.stderr


letta("backend", "local")
agent = os.environ["LETTA_AGENT_ID"] = json.loads(letta("agents", "create"))["id"]
server = json.loads(
    recipe.read_text().replace("https://tools.example.com", os.environ["TOOLS_URL"])
)
# What the interactive `/mcp add` writes.
settings_file = home / ".letta" / "settings.json"
settings = json.loads(settings_file.read_text())
next(one for one in settings["agents"] if one["agentId"] == agent)["mcpServers"] = [server]
settings_file.write_text(json.dumps(settings))

print("@@" + json.dumps([tool["name"] for tool in json.loads(letta("mcp", "tools"))]), flush=True)
for line in sys.stdin:
    name, arguments = line.split(" ", 1)
    print("@@" + json.dumps(letta("mcp", "call", name, "--args", arguments)), flush=True)
