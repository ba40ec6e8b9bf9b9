import re
import subprocess
import sys

from tests.support.installs import ROOT
from tests.support.serving import environment


def test_the_demo_deletes_an_item_only_after_approval():
    command = [sys.executable, "-m", "samples.demo"]
    done = subprocess.run(
        command, cwd=ROOT, env=environment(), capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    in_order = [
        'rel="next"',
        r"> download_file .*\s+Tilt, then push",
        "did you mean 'quantity'",
        "approval required: ",
        '"name":"Hand truck"',
        r"DELETE http://\S+/v1/items/4\s+Authorization: Bearer \*\*\*",
        "Decision: approved",
        "HTTP 404: ",
        "> run_script",
        "A script asks to make 2 calls",
        "Removed 2 of 3 items.",
    ]
    assert re.search(".*".join(in_order), done.stdout, re.DOTALL), done.stdout
