"""What the generator reads: documents, their paths, and flags."""

import json

from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.effort import fuzzed
from tests.support.fuzzing import jumbles, result_or
from toolnexus_gen import GenerationError
from toolnexus_gen.document.read import parse
from toolnexus_gen.plan.dialects.routes import Unreadable, read_route, segments_pattern
from toolnexus_gen.plan.flags import check_base_url, parse_headers
from toolnexus_gen.problems import Problems
from toolnexus_runtime.http.template import PLACEHOLDER

DEPTH = 100


def parsed(text):
    return parse(text.encode(errors="surrogatepass"), "api.yaml", DEPTH, Problems())


@fuzzed(300)
@given(
    jumbles("a:~ -~ ; ;~~ ;a:~ [ ] { } , ' \" &x~ *x~ <<:~ !!set~ !!binary~ ?~ | # --- 1 .inf 0x")
)
@example("? {a: 1}")
@example("a: " + "1" * 20_000)
@example("? " * 20 + "a;b: [;1]")
def test_any_file_gives_json_values_or_a_named_error(text):
    with result_or(GenerationError):
        data = parsed(text.replace("~", " ").replace(";", "\n"))
        # Aliases may copy much, but nothing else makes a file grow.
        assert len(json.dumps(data)) < 1000 + 30 * len(text) or "*" in text


@fuzzed(400)
@given(
    jumbles("/ / { } {id} id a : :id < > [ ] ( ) (?P< * ** + ? = , . # $ ; ! int \\d %7B %7D"),
    st.booleans(),
)
@example("!{$" + "a" * 1000 + ":}=a", True)
def test_a_path_has_exactly_the_placeholders_that_were_read_from_it(path, boldly):
    with result_or(Unreadable):
        route = read_route(f"/{path}", {"id": None}, boldly=boldly)
        sent = str(route).partition("#")[0]
        assert PLACEHOLDER.findall(sent) == [slot.name for slot in route.slots]


@fuzzed()
@given(jumbles("^ $ / [^/]+ .* .+ a ( ) | * \\/"))
def test_any_pattern_can_be_asked_whether_it_spans_segments(pattern):
    with result_or():
        assert isinstance(segments_pattern(pattern), str | None)


@fuzzed()
@given(jumbles("X-Key Accept : :Bearer a ${V} ${ }"))
def test_a_header_flag_gives_one_line_or_a_named_error(line):
    with result_or(GenerationError):
        ((name, value),) = parse_headers([line]).items()
        assert f"{name}{value}".isprintable()


@fuzzed(200)
@given(st.sampled_from(["https://", "${V}", ""]), jumbles("a . : / @ ? # & = [ ] token ${V} ://"))
def test_a_base_url_flag_is_kept_or_gives_a_named_error(start, rest):
    with result_or(GenerationError):
        assert check_base_url(start + rest, ()) in start + rest
