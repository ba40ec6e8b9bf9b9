from pathlib import Path

from tests.support.schema_rules import ruff_complaints
from toolnexus_gen import generate

SAMPLES = Path(__file__).parents[2] / "samples"


def texts(folder):
    return {file.name: file.read_text("utf-8") for file in folder.iterdir() if file.is_file()}


def test_the_committed_package_is_what_the_document_gives(tmp_path):
    """After a change that is meant to alter the output, run `make golden`."""
    report = generate(SAMPLES / "depot.yaml", tmp_path / "depot_tools", strict=True)
    assert texts(report.output) == texts(SAMPLES / "depot_tools")
    assert ruff_complaints(report.output) == ""
