"""How each kind of number is converted, rounded and named, in metric and in imperial reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    """`factor` turns the stored value (mm, mm², m along a cable, px) into this unit."""

    symbol: str
    decimals: int
    factor: float = 1.0

    @property
    def suffix(self) -> str:
        """Return the ending of a machine-readable column name, such as `_mm2`."""
        return "_" + self.symbol.replace("²", "2").replace("/", "_per_") if self.symbol else ""

    def convert(self, stored: float) -> float:
        """Return the value in this unit, with two more decimals than a page shows."""
        return round(stored * self.factor, self.decimals + 2)

    def figure(self, converted: float) -> str:
        """Write a converted value for reading; something small is never shown as nothing."""
        step = 10.0**-self.decimals
        return f"<{step:.{self.decimals}f}" if 0 < converted < step / 2 else f"{converted:,.{self.decimals}f}"

    def text(self, stored: float) -> str:
        """Write a stored value with its symbol."""
        return f"{self.figure(self.convert(stored))} {self.symbol}".rstrip()


Units = dict[str, Unit]

_EITHER: Units = {
    "count": Unit("", 0),
    "share": Unit("", 2),
    "percent": Unit("%", 0, 100),
    "clock": Unit("", 1),
    "angle": Unit("deg", 0),
    "time": Unit("s", 2),
    "pixels": Unit("px", 0),
    "fine pixels": Unit("px", 1),
}
UNITS: dict[str, Units] = {
    "metric": {
        **_EITHER,
        "width": Unit("mm", 2),
        "length": Unit("mm", 0),
        "area": Unit("mm²", 0),
        "total length": Unit("m", 2, 1e-3),
        "total area": Unit("m²", 4, 1e-6),
        "along": Unit("m", 2),
        "scale": Unit("mm/px", 3),
    },
    "imperial": {
        **_EITHER,
        "width": Unit("in", 3, 1 / 25.4),
        "length": Unit("in", 1, 1 / 25.4),
        "area": Unit("in²", 2, 1 / 25.4**2),
        "total length": Unit("ft", 2, 1 / 304.8),
        "total area": Unit("ft²", 3, 1 / 304.8**2),
        "along": Unit("ft", 1, 1 / 0.3048),
        "scale": Unit("in/px", 5, 1 / 25.4),
    },
}
