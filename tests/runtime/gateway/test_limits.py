import re
from dataclasses import fields
from pathlib import Path

import pytest

from toolnexus_gen.cli.serve import command
from toolnexus_runtime.gateway.limits import Limits
from toolnexus_runtime.options import ServerOptions

PAGE = Path(__file__).parents[3] / "docs" / "limits.md"


@pytest.mark.parametrize("name", [limit.name for limit in fields(Limits)])
def test_each_limit_is_a_keyword_and_a_flag_and_has_one_row_in_the_docs(name):
    flag = f"--{name.replace('_', '-')}"
    assert name in ServerOptions.__annotations__
    assert flag in {option for param in command.params for option in param.opts}
    assert len(re.findall(rf"(?m)^\| `{flag}` \|", PAGE.read_text())) == 1
    with pytest.raises(ValueError, match=f"{name} must be a number above zero"):
        Limits(**{name: 0})
