"""The code that a page of the docs shows."""

import re

from tests.support.installs import ROOT


def python_examples(page):
    return re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"))
