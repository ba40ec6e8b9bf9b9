import pytest

from toolnexus_runtime.schemas.prose import plain, shortened


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Plain text.", "Plain text."),
        ("See [the guide](https://example.com/a_(b)).", "See the guide."),
        ("Use [`sort`](#sort) ![chart](c.png)here.", "Use `sort` here."),
        (
            "<p>One &amp; <a href='x'>two</a>.</p><ul><li>a</li><li>b</li></ul>",
            "One & two.\n- a\n- b",
        ),
        ("## Title\n\n> [!NOTE]\n> **Bold** words", "Title\nBold words"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "| a | b |\n| 1 | 2 |"),
        ("a<!-- hidden -->b\x1b", "ab"),
        ("Send Bearer <token> if a < b", "Send Bearer <token> if a < b"),
        ("Write `<b>**x**</b>` or src/**/*.py", "Write `<b>**x**</b>` or src/**/*.py"),
        ("Call ?a=1&copy=2 with __proto__", "Call ?a=1&copy=2 with __proto__"),
    ],
)
def test_markup_goes_and_literal_text_stays(text, expected):
    assert plain(text) == expected


@pytest.mark.parametrize(
    ("text", "limit", "expected"),
    [
        ("Short.", 6, "Short."),
        ("First one. Second one. Third one.", 25, "First one. Second one."),
        ("A name, e.g. one of the usual ones", 24, "A name, e.g. one of the…"),
        ("Summary\nLong text without an end", 20, "Summary"),
        ("x" * 30, 10, "x" * 9 + "…"),
        ("第一句。第二句。第三句。", 9, "第一句。第二句。"),
    ],
)
def test_text_is_cut_at_a_sentence_or_else_a_word(text, limit, expected):
    assert shortened(text, limit) == expected
