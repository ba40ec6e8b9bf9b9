import re
import subprocess
import sys

from toolnexus_runtime.gateway.call import new_id

AROUND_A_FORK = """
import os
from toolnexus_runtime.gateway.call import new_id
new_id("call")
if os.fork():
    os.wait()
print(new_id("call"))
"""


def test_ids_have_one_form_and_never_repeat():
    ids = {new_id("call") for _ in range(2000)}
    assert len(ids) == 2000
    assert all(re.fullmatch(r"call_[0-9a-f]{24}", one) for one in ids)


def test_a_forked_worker_has_ids_of_its_own():
    assert len(set(subprocess.check_output([sys.executable, "-c", AROUND_A_FORK]).split())) == 2
