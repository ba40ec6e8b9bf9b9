"""A made-up help desk and model-written requests."""

import re

import pytest

from toolnexus_runtime import Registry, define_tool, http_tool
from toolnexus_runtime.search.index import SearchIndex

OPERATIONS = """
GET /me get_profile Get the current user
GET /users/search search_users Search for users
GET /users/{id} get_user Get a user
GET /users/{id}/boards list_user_boards List a user's boards
GET /me/boards list_my_boards List the current user's boards
GET /boards/search search_boards Search for boards
GET /boards/{id} get_board Get a board
DELETE /boards/{id} delete_board Delete a board
POST /boards/{id}/archive archive_board Archive a board
GET /boards/{id}/images list_board_images List a board's images
GET /boards/{id}/editors list_board_editors List a board's editors
GET /issues list_issues List issues
POST /issues create_issue Create an issue
GET /issues/{id} get_issue Get an issue
PATCH /issues/{id} edit_issue Edit an issue
GET /issues/{id}/comments list_comments List an issue's comments
POST /issues/{id}/comments create_comment Create a comment on an issue
PATCH /issues/{id}/comments/{comment_id} edit_comment Edit a comment on an issue
GET /issues/{id}/labels list_issue_labels List an issue's labels
POST /issues/{id}/labels add_issue_label Add a label to an issue
DELETE /issues/{id}/labels/{label} remove_issue_label Remove a label from an issue
PATCH /labels/{id} edit_label Edit a label
GET /alerts list_alerts List alerts
PUT /alerts read_alerts Mark alerts as read or unread
GET /posts list_posts List posts
POST /posts create_post Create a post
GET /categories list_categories List categories
GET /rechnungen rechnungen Rechnungsübersicht 发票列表
"""


def tools(host="desk.test", prefix=""):
    for line in OPERATIONS.strip().splitlines():
        method, path, name, summary = line.split(" ", 3)
        arguments = re.findall(r"\{(\w+)\}", path) + ["q"] * path.endswith("search")
        yield http_tool(
            name=prefix + name,
            description=summary,
            method=method,
            url=f"http://{host}{path}",
            input_schema={
                "type": "object",
                "properties": {argument: {"type": "string"} for argument in arguments},
                "required": arguments,
            },
        )


INDEX = SearchIndex(tools())


def found(query, limit=5, index=INDEX):
    return [tool.name for tool in index.search(query, limit)]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("close an issue", "edit_issue"),
        ("How do I close an issue?", "edit_issue"),
        ("open a new ticket", "create_issue"),
        ("list open issues", "list_issues"),
        ("show an issue", "get_issue"),
        ("comment on an issue", "create_comment"),
        ("removing boards", "delete_board"),
        ("board delete", "delete_board"),
        ("archive the board", "archive_board"),
        ("Label issue 14 as urgent", "add_issue_label"),
        ("put the urgent label on issue 14", "add_issue_label"),
        ("give issue 14 the urgent label", "add_issue_label"),
        ("give me the labels of issue 14", "list_issue_labels"),
        ("take the urgent label off issue 14", "remove_issue_label"),
        ("get rid of a board", "delete_board"),
        ("Do we have any unread alerts?", "list_alerts"),
        ("who am I", "get_profile"),
        ("show my boards", "list_my_boards"),
        ("write a post", "create_post"),
        ("category", "list_categories"),
        ("list catagories", "list_categories"),
        ("listBoardImages", "list_board_images"),
        ("PATCH /issues/{id}", "edit_issue"),
        ("rechnungsubersicht", "rechnungen"),
        ("发票", "rechnungen"),
    ],
)
def test_a_direct_request_finds_its_tool_first(query, first):
    assert found(query)[0] == first


@pytest.mark.parametrize(
    ("query", "needed"),
    [
        ("Show me a picture of Spring Launch", {"list_board_images", "search_boards"}),
        ("Which boards does Ada Quill have?", {"list_user_boards", "search_users"}),
        ("Where was Ada Quill born?", {"search_users", "get_user"}),
        ("Archive 'old plans'", {"archive_board", "search_boards"}),
        ("archive my first board", {"archive_board", "list_my_boards"}),
        (
            "close the oldest issue and leave a comment",
            {"list_issues", "edit_issue", "create_comment"},
        ),
    ],
)
def test_a_task_also_finds_the_tool_that_yields_its_id(query, needed):
    assert needed <= set(found(query, limit=len(needed) + 1))


def test_an_id_that_the_request_gives_is_not_looked_up():
    assert "search_boards" in found("archive a board", 2)
    assert "search_boards" not in found("archive board 7", 2)


def test_an_id_is_looked_up_in_the_api_that_needs_it():
    both = SearchIndex([*tools(), *tools("other.test", "other_")])
    assert found("Archive Spring Launch", 2, both) == ["archive_board", "search_boards"]


def test_tools_without_a_path_are_found():
    def convert_currency(amount: float) -> float:
        """Convert money between currencies."""
        return amount

    index = SearchIndex(Registry([*tools(), define_tool(convert_currency)]))
    assert found("currency conversion", 1, index) == ["convert_currency"]


@pytest.mark.parametrize("query", ["", " ", "the of", "zebra", "?!'\"", "\ud800", "x" * 100_000])
def test_a_query_that_means_nothing_finds_nothing(query):
    assert found(query) == []


def test_an_empty_registry_finds_nothing():
    assert found("Show Ada Quill", index=SearchIndex([])) == []


@pytest.mark.parametrize(
    ("query", "deletion"),
    [("tidy a board", "delete_board"), ("delete an issue", "remove_issue_label")],
)
def test_a_deletion_is_first_only_when_that_very_one_is_asked_for(query, deletion):
    rivals = (deletion, "list_board_images", "list_comments")
    index = SearchIndex(tool for tool in tools() if tool.name in rivals)
    first, second = index.search(query, 2)
    assert first.effects.read_only and second.name == deletion
    assert index.search(query, 1) == [first]


def test_a_name_is_seen_in_a_request_that_is_all_capitalised():
    assert found("Archive Quarterly Roadmap", 2) == ["archive_board", "search_boards"]


def test_narrowing_applies_to_exact_names_and_to_the_tools_that_find_ids():
    for query in ("search_boards", "Archive 'old plans'"):
        writes = INDEX.find(query, 10, lambda tool: not tool.effects.read_only).tools
        assert writes and not any(tool.effects.read_only for tool in writes)
