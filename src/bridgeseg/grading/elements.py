"""Which element of the bridge a photo shows."""


def element_of(name: str) -> str | None:
    """Return the element that a photo belongs to by default: its folder below the input."""
    return name.rpartition("/")[0] or None
