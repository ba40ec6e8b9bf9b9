"""What a model sees of a registry: a lean listing, search, and results that fit its context."""

from .catalog import Catalog, CatalogOptions, Route
from .listing import crowding_advice, provider_shape
from .results import Shown, present

__all__ = [
    "Catalog",
    "CatalogOptions",
    "Route",
    "Shown",
    "crowding_advice",
    "present",
    "provider_shape",
]
