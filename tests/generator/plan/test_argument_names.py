import pytest

from tests.support.documents import build, document, operation, parameter, save
from toolnexus_gen import generate
from toolnexus_gen.cli.packages import load_registry


def taking(*names):
    return document({"/a": {"get": operation("run", *map(parameter, names))}})


@pytest.mark.parametrize(
    ("wire_name", "name"),
    [
        *[("amount>=", "amount_gte"), ("amount<=", "amount_lte"), ("Sent<", "Sent_lt")],
        *[("state!", "state_not"), ("state!=", "state_ne"), ("total≥", "total_gte")],
        *[("größe", "grosse"), ("år", "ar"), ("город", "gorod"), ("用户id", "yong_hu_id")],
        *[("page[size]", "page_size"), ("$top", "top"), ("list<text>", "list_text")],
    ],
)
def test_a_name_keeps_its_meaning_and_its_description_gives_the_wires(
    wire_name, name, tool_at, upstream
):
    package = tool_at("/a", parameter(wire_name, description="A filter."))
    assert package.properties[name]["description"] == f"A filter. The API calls it `{wire_name}`."
    package.call({name: "1"})
    assert upstream.last.query == [(wire_name, "1")]


def test_an_argument_keeps_its_name_when_a_rival_arrives():
    generate(save("api.json", taking("page[size]")))
    report = generate(save("api.json", taking("page_size", "page[size]")))
    assert [change.detail for change in report.changes] == [
        "optional argument 'page_size_query' added"
    ]
    tool = load_registry(["shop_tools"])["run"]
    assert tool.declaration.param("page_size").name == "page[size]"


def test_tools_and_modules_in_other_scripts_are_named_by_their_sound():
    paths = {
        "/用户/查询": {"post": operation("查询用户", tags=["用户"])},
        "/заказы": {"get": operation()},
        "/cache": {"post": operation("缓存-set")},
    }
    package = build(document(paths))
    assert sorted(package.registry.names()) == ["cha_xun_yong_hu", "get_zakazy", "huan_cun_set"]
    assert (package.report.output / "yong_hu.py").exists()
