"""The answer that TAPAS means by some cells and an operation. The pipeline only names the two."""

from collections.abc import Sequence
from decimal import Decimal

from tabqa_bench import ITEM_SEPARATOR, as_number

OPERATIONS = ("NONE", "SUM", "AVERAGE", "COUNT")


def aggregate(operation: str, cells: Sequence[str]) -> str | None:
    """`None` if there is no answer."""
    if operation == "COUNT":
        return str(len(cells))
    if not cells:
        return None
    numbers = [number for cell in cells if (number := as_number(cell, padded=True))]
    units = {number.unit for number in numbers if number.unit}
    # As in the authors' evaluation, cells that cannot be added are themselves the answer.
    if operation == "NONE" or len(numbers) < len(cells) or len(units) > 1:
        return ITEM_SEPARATOR.join(cells)
    result = sum((number.value for number in numbers), Decimal(0))
    if operation == "AVERAGE":
        result = Decimal(f"{result / len(cells):.15g}")
    return f"{result.normalize():f}"
