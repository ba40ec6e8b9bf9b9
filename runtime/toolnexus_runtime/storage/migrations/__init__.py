"""The store's tables, as numbered SQL files that suit both databases.

A store's format is the number of files that it has had. A released file never changes.
"""

from functools import cache
from importlib.resources import files


@cache
def migrations() -> list[list[str]]:
    """The statements of each file, in order."""
    scripts = [file for file in files(__name__).iterdir() if file.name.endswith(".sql")]
    texts = (file.read_text("utf-8") for file in sorted(scripts, key=lambda file: file.name))
    return [[statement for statement in text.split(";\n") if statement.strip()] for text in texts]
