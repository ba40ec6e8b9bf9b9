"""The optional parts of the distribution."""

from importlib.util import find_spec


class MissingExtra(ValueError):
    pass


def require_extra(extra: str, module: str, needed_for: str) -> None:
    """Raise unless `module` is installed. It is not imported, which may take long."""
    if find_spec(module) is None:
        raise MissingExtra(
            f"{needed_for} needs the extra `{extra}`. Install it with: "
            f"pip install 'toolnexus-gen[{extra}]'"
        )
