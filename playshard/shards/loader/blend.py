"""Several datasets' samples as one stream. Whose turn it is follows from the position alone."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from math import inf
from numbers import Real

from playshard.errors import UsageError
from playshard.shards.loader.clip_cache import Sample


def shares_of(weights: object, count: int) -> tuple[float, ...] | None:
    """The weights of this many datasets, adding up to 1."""
    if weights is None:
        return None
    given = list(weights) if isinstance(weights, Iterable) else []
    numbers = [float(weight) for weight in given if isinstance(weight, Real)]
    if not (len(given) == len(numbers) == count and min(numbers) >= 0 and 0 < sum(numbers) < inf):
        remedy = f"Give {count} numbers from 0 up, one for each dataset, as in [3, 1]."
        raise UsageError(f"weights={weights!r:.60}", "not possible weights", remedy)
    return tuple(number / sum(numbers) for number in numbers)


def quotas(sizes: Sequence[int], shares: Sequence[float] | None) -> list[int]:
    """How many of each dataset's windows an epoch has: it ends when the first would run out."""
    if shares is None:
        return list(sizes)
    total = min(size / share for size, share in zip(sizes, shares, strict=True) if share)
    return [round(total * share) for share in shares]


def taken(counts: Sequence[int], position: int) -> list[int]:
    """Of each dataset, among the first windows. Each is spread evenly among those after it."""
    done, total = [], sum(counts)
    for count in counts:
        done.append((2 * position * count + total) // (2 * total) if total else 0)
        position, total = position - done[-1], total - count
    return done


def blended(
    stream: Callable[[int, int], Generator[Sample, None, None]],
    counts: Sequence[int],
    pages: int,
    skip: int,
) -> Iterator[Sample]:
    """After the first `skip` samples. `stream` gives a dataset's, after so many of its own."""
    first, page = divmod(skip, pages)
    before, begun = taken(counts, first), {}
    with ExitStack() as streams:
        for position in range(first, sum(counts)):
            after = taken(counts, position + 1)
            turn = next(n for n in range(len(counts)) if after[n] > before[n])
            if turn not in begun:
                begun[turn] = streams.enter_context(
                    closing(stream(turn, before[turn] * pages + page))
                )
            yield from islice(begun[turn], pages - page)
            before, page = after, 0
