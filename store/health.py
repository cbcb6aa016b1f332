"""Whether the store can do its work."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Health:
    database: bool
    components: dict[str, str]  # "ok", "off", or what is wrong.

    @property
    def healthy(self) -> bool:
        return self.database and all(state in ("ok", "off") for state in self.components.values())
