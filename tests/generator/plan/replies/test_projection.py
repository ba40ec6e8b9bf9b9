import pytest

from tests.support.documents import TEXT, fields
from tests.support.replies import THINGS
from toolnexus_gen.plan.replies.projection import Projection
from toolnexus_gen.plan.schemas import SchemaGraph
from toolnexus_gen.plan.shapes import Shape
from toolnexus_gen.problems import Problems

REPLY = fields(data=THINGS, extra={"type": "object"}, by_name={"additionalProperties": TEXT})


@pytest.mark.parametrize(
    ("expression", "missing"),
    [
        ("data[].{a: id, b: name}", []),
        ("data[?state == 'open'].title", ["state", "title"]),
        ("data.id", ["id"]),
        ("rows[].anything", ["rows"]),
        ("[extra.anything, by_name.anyone]", []),
    ],
)
def test_it_names_the_fields_that_a_reply_is_known_to_lack(expression, missing):
    assert Projection(Shape(SchemaGraph(None, Problems()), REPLY), expression).missing == missing
