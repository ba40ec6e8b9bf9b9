"""Resume a saved run in a process of its own: DRIVER FOLDER, with the rest as JSON on stdin."""

import json
import sys
from pkgutil import resolve_name

from tests.support.frameworks.script import registry
from toolnexus_runtime import Gateway

store, turns, saved, decide = json.load(sys.stdin)
driver = resolve_name(sys.argv[1])(Gateway(registry, approvals=store), turns, sys.argv[2])
print(json.dumps(driver.resume(saved, decide).told))
