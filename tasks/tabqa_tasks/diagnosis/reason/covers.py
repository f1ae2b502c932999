"""An exhaustive search for the sets of rows that have some findings between them."""

from collections.abc import Iterator, Mapping


def covers(explained: Mapping[int, int], wanted: int, most: int) -> Iterator[int]:
    """Sets of at most `most` rows that have every finding `wanted`, including every minimal one.

    `explained` has the findings of each row, one bit each. The search is fastest if the lowest
    bits are those of the rarest findings.
    """
    if not wanted:
        yield 0
        return
    if most == 1:
        yield from (1 << row for row, found in explained.items() if found & wanted == wanted)
        return
    sizes = [(found & wanted).bit_count() for found in explained.values()]
    # A row is of no use if even the best of the others could not make up the rest.
    least = max(1, wanted.bit_count() - sum(sorted(sizes)[1 - most :]))
    useful = {
        row: explained[row] for row, size in zip(explained, sizes, strict=True) if size >= least
    }
    rarest = wanted & -wanted
    for row in [row for row, found in useful.items() if found & rarest]:
        # Once a row has been tried, so has every set with it.
        left = wanted & ~useful.pop(row)
        for others in covers(useful, left, most - 1):
            yield others | 1 << row
