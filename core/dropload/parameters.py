"""What both warehouses do with a query's parameters."""

import re
from collections.abc import Mapping
from typing import Any


def used_in(sql: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Both refuse a parameter that the SQL doesn't name."""
    return {name: values[name] for name in re.findall(r"(?<!@)@(\w+)", sql)}
