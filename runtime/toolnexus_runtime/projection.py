"""Keep only part of a JSON result, with a JMESPath expression."""

import json
from typing import TYPE_CHECKING

from .errors import ArgumentError

if TYPE_CHECKING:
    from jmespath.parser import ParsedResult


def compile_projection(expression: str) -> "ParsedResult":
    import jmespath

    try:
        return jmespath.compile(expression)
    except (jmespath.exceptions.JMESPathError, RecursionError) as error:
        raise ArgumentError(f"'select' is not a JMESPath expression: {error}") from None


def project(text: str, expression: str) -> str:
    """The selected part of `text`, as JSON. Raises `ValueError` when it cannot be applied."""
    try:
        selected = compile_projection(expression).search(json.loads(text))
        return encodable(json.dumps(selected, ensure_ascii=False, separators=(",", ":")))
    except json.JSONDecodeError:
        raise ValueError("the result is not JSON") from None
    except (TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(str(error)) from None


def encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, and UTF-8 cannot, so escape it again."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
