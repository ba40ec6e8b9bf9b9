import json

from tests.support.documents import TEXT, build, fields, parameter
from tests.support.replies import THINGS, URL, listing
from tests.support.upstream import Reply


def test_a_next_link_moves_a_position_that_is_a_field_of_an_object(upstream):
    page = parameter("page", schema=fields(cursor=TEXT), style="deepObject")
    source = listing(fields(data=THINGS, links=fields(next=URL)), page)
    upstream.reply = Reply(body=json.dumps({"data": [{}], "links": {"next": "?page[cursor]=b"}}))
    result = build(source, base_url=upstream.url).call()
    assert result.metadata["next_page"] == {"page": {"cursor": "b"}}
