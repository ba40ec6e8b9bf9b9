"""What a model sees of a registry: a lean listing, search, and results that fit its context."""

from ..results.present import Shown, present
from .catalog import Catalog, CatalogOptions, Route
from .listing import crowding_advice, provider_shape

__all__ = [
    "Catalog",
    "CatalogOptions",
    "Route",
    "Shown",
    "crowding_advice",
    "present",
    "provider_shape",
]
