import re
import subprocess
import sys

from toolnexus_runtime.gateway.call import new_id


def test_ids_have_one_form_and_never_repeat():
    ids = {new_id("call") for _ in range(2000)}
    assert len(ids) == 2000
    assert all(re.fullmatch(r"call_[0-9a-f]{24}", one) for one in ids)


FORKING = """
import os
from toolnexus_runtime.gateway.call import new_id
new_id("call")
os.fork()
os.write(1, f"{new_id('call')} ".encode())
"""


def test_a_forked_worker_has_ids_of_its_own():
    first, second = subprocess.check_output([sys.executable, "-c", FORKING]).split()
    assert first != second
