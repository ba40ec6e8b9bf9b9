"""Report what openapi-spec-validator finds. A fifth of real documents fail it, so it only warns."""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from itertools import islice
from operator import getitem
from typing import Any

from ..problems import Problems
from .refs import Document, is_ref

_KIND = "Not valid OpenAPI; read leniently"
_MISPLACED_REF = "it has a $ref where OpenAPI allows none, which was followed"
_MOST_FINDINGS = 1000
_LONGEST_MESSAGE = 160


class _OwnFiles(Mapping[str, Callable[[str], Any]]):
    """Claims every URI scheme, so that the validator reads nothing but what we would."""

    def __init__(self, document: Document) -> None:
        self._document = document

    def __getitem__(self, scheme: str) -> Callable[[str], Any]:
        return self._document.file

    def __iter__(self) -> Iterator[str]:
        return iter(("", "file", "http", "https"))

    def __len__(self) -> int:
        return 4


def validate(document: Document, problems: Problems, *, fully: bool) -> None:
    from openapi_spec_validator.validation import validators

    version = {"2.0": "V2", "3.0": "V30", "3.1": "V31", "3.2": "V32"}[document.version]
    validator = getattr(validators, f"OpenAPI{version}SpecValidator")
    try:
        if fully:
            bounded = type("Bounded", (validator,), {"resolver_handlers": _OwnFiles(document)})
            findings = bounded(document.root, base_uri=document.sources.uri).iter_errors()
        else:
            findings = validator.schema_validator.iter_errors(document.root)
        for finding in islice(findings, _MOST_FINDINGS):
            if is_ref(reduce(getitem, finding.path, document.root)):
                # Documents in many files do this throughout, so it is said once.
                problems.warn(_KIND, document.sources.name, _MISPLACED_REF)
                continue
            pointer = "/".join(str(step).replace("/", "~1") for step in finding.path)
            problems.warn(_KIND, f"#/{pointer}", _brief(finding.message))
    except Exception as error:  # noqa: BLE001 - on a bad document the validator raises anything
        problems.warn(_KIND, document.sources.name, _brief(f"{type(error).__name__}: {error}"))


def _brief(message: str) -> str:
    # Messages begin with the whole offending value, and end with what is wrong with it.
    line = message.partition("\n")[0]
    if "is not valid under any of the" in line:
        return "matches none of the forms that OpenAPI allows here"
    half = _LONGEST_MESSAGE // 2
    return line if len(line) <= _LONGEST_MESSAGE else f"{line[:half]} ... {line[-half:]}"
