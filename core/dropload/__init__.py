"""Drop a file in a bucket, and its rows are in the warehouse: checked, exactly once.

Each name is imported when it is first used, so importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dropload.feeds import Feed, load_feeds
    from dropload.loads import Delivery, Interruption, Load, Outcome, StoredObject
    from dropload.places import open_store, open_warehouse
    from dropload.settings import Cloud, Local

_HOMES = {
    "feeds": ("Feed", "load_feeds"),
    "loads": ("Delivery", "Interruption", "Load", "Outcome", "StoredObject"),
    "places": ("open_store", "open_warehouse"),
    "settings": ("Cloud", "Local"),
}
__all__ = [
    "Cloud",
    "Delivery",
    "Feed",
    "Interruption",
    "Load",
    "Local",
    "Outcome",
    "StoredObject",
    "load_feeds",
    "open_store",
    "open_warehouse",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"dropload.{module}"), name)
    raise AttributeError(f"module 'dropload' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
