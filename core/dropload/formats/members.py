"""A member is what one reader reads."""

from dataclasses import dataclass

from dropload.loads import StoredObject


@dataclass(frozen=True)
class Member:
    stored: StoredObject

    @property
    def name(self) -> str:
        """Its rows' `_source_file`."""
        return self.stored.name
