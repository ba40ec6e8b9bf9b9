"""What a model sees of a registry: a lean listing, search, and results that fit its context."""

from ..results.present import Shown, present
from .call_tool import Route
from .catalog import Catalog, CatalogOptions
from .listing import SHAPES, crowding_advice, provider_shape

__all__ = [
    "SHAPES",
    "Catalog",
    "CatalogOptions",
    "Route",
    "Shown",
    "crowding_advice",
    "present",
    "provider_shape",
]
