"""Reading text that is one number, however it is spelt."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from tabqa_bench.contracts.text import plain_typography

_NUMBER = re.compile(
    r"(?P<sign>[-+]?)(?P<currency>[$€£¥₹]?) ?(?P<late_sign>-?)"
    r"(?P<digits>(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+|(?=\.[0-9]))(?:\.[0-9]+)?)"
    r" ?(?P<unit>[%$€£¥₹]?)\.?"
)


class Number(NamedTuple):
    """A value, with the currency sign or per cent sign that it came with."""

    value: Decimal
    unit: str

    def matches(self, other: "Number") -> bool:
        """A unit may be left out, but not swapped for another."""
        same_unit = self.unit == other.unit or not (self.unit and other.unit)
        return self.value == other.value and same_unit


@lru_cache(maxsize=1 << 14)
def as_number(text: str, *, padded: bool = False) -> Number | None:
    """`None` unless the whole text is a number. "007" is a code, unless numbers may be `padded`."""
    match = _NUMBER.fullmatch(plain_typography(text).strip(" \t\n\"'`"))
    if not match or (match["sign"] and match["late_sign"]) or (match["currency"] and match["unit"]):
        return None
    digits = match["digits"].replace(",", "")
    if re.match("0[0-9]", digits) and not padded:
        return None
    value = Decimal(match["sign"] + match["late_sign"] + digits)
    return Number(value, match["currency"] or match["unit"])
