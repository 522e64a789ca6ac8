"""The pairs that a set of attributes leaves unseparated, as disjoint products X x Y of sets of objects.

Missing values make granules overlap, so that no partition holds those pairs. But an attribute refines a
product into one per *bucket*: one for each code of the y's, one for the missing y's, and one for the missing
x's. That at most doubles the number of x's and y's, which soon shrinks again, while pairs are quadratic.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.discernibility.separators import Codes, Separator
from satred.discernibility.tiles import TILE_SIZE
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_unvectorized

# With fewer objects, comparing all pairs in tiles takes about as long.
MIN_OBJECT_COUNT = 4000
# The x's, or the y's, of all products are limited to this many per object, and to the tiles per object.
_MAX_ENTRIES_PER_OBJECT = 64
# The limits on the mean number of codes that an x accepts, and on the codes of a set-valued separator.
_MAX_MEAN_ACCEPTED_CODES = 4
_MAX_SET_CODES = 512
_SAMPLE_PAIRS = 1000


class Buckets(NamedTuple):
    """Separators for the kernels. One does not separate x from y exactly if they share a bucket."""

    # (column_count, object_count): x is in the buckets `accepted[starts[i] : starts[i + 1]]`, where i is its
    # entry of `left`. y is in the bucket `right`, and in its column's entry of `universal`.
    left: Codes
    right: Codes
    starts: Indices
    accepted: Indices
    universal: Indices


class Products(NamedTuple):
    """Product i is `xs[x_starts[i] : x_starts[i + 1]]` times the same of `ys`."""

    xs: Codes
    ys: Codes
    x_starts: Indices
    y_starts: Indices

    def restrict_xs(self, is_retained: NDArray[np.bool_]) -> Products:
        """`is_retained` has an entry per object."""
        flags = is_retained[self.xs]
        return self._replace(xs=self.xs[flags], x_starts=np.append(0, flags.cumsum())[self.x_starts])


def assign_buckets(separators: Sequence[Separator]) -> Buckets | None:
    """None if products would not pay: with few objects, or if an x accepts many codes."""
    if len(separators[0].left) < MIN_OBJECT_COUNT:
        return None
    lefts, rights, sizes, accepted_lists, universal = [], [], [np.zeros(1, np.intp)], [], []
    first_row = first_bucket = 0
    for separator in separators:
        if (acceptance := _list_accepted_codes(separator)) is None:
            return None
        counts, codes = acceptance
        # After the codes come the bucket of the missing y's, and that of the missing x's.
        row_count, code_count = len(counts), int(np.append(codes, separator.right).max()) + 1
        accepted = np.append(np.insert(codes, np.cumsum(counts), code_count), code_count + 1)
        lefts.append(np.where(separator.left < 0, row_count, separator.left) + first_row)
        rights.append(np.where(separator.right < 0, code_count, separator.right) + first_bucket)
        sizes.append(np.append(counts + 1, 1))
        accepted_lists.append(accepted + first_bucket)
        universal.append(first_bucket + code_count + 1)
        first_row, first_bucket = first_row + row_count + 1, first_bucket + code_count + 2
    left, right = (np.array(columns, np.int32) for columns in (lefts, rights))
    return Buckets(
        left, right, np.concatenate(sizes).cumsum(), np.concatenate(accepted_lists), np.array(universal)
    )


def _list_accepted_codes(separator: Separator) -> tuple[Indices, Indices] | None:
    """The number of codes of y that each code of x accepts, and those codes."""
    low, high, elements = separator.low.astype(np.intp).clip(0), separator.high, separator.elements
    if elements is None:
        counts = np.maximum(0, high - low + 1)
    elif len(low) <= _MAX_SET_CODES:
        sets = [set(elements[start:stop].tolist()) for start, stop in zip(low, high, strict=True)]
        is_accepted = np.array([[not first.isdisjoint(second) for second in sets] for first in sets])
        is_accepted &= np.isin(np.arange(len(sets)), separator.right)
        counts = is_accepted.sum(axis=1)
    else:
        return None
    if counts[separator.left[separator.left >= 0]].sum() > _MAX_MEAN_ACCEPTED_CODES * len(separator.left):
        return None
    if elements is not None:
        return counts, np.nonzero(is_accepted)[1]
    return counts, np.arange(counts.sum()) + np.repeat(low + counts - counts.cumsum(), counts)


def refine_products(
    products: Products | None, buckets: Buckets, columns: Iterable[int], execution: ExecutionContext
) -> Products | None:
    """The pairs of `products`, by default all, that no column separates. None if they exceed the limit."""
    object_count = buckets.left.shape[1]
    if products is None:
        objects, starts = np.arange(object_count, dtype=np.int32), np.array([0, object_count])
        products = Products(objects, objects, starts, starts)
    capacity = object_count * min(_MAX_ENTRIES_PER_OBJECT, 8 + object_count // TILE_SIZE)
    cursors = np.zeros((3, buckets.universal[-1] + 1), np.intp)
    for column in columns:
        execution.check()
        xs, ys = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
        x_starts, y_starts = np.empty(capacity + 1, np.intp), np.empty(capacity + 1, np.intp)
        x_starts[0] = y_starts[0] = 0
        product_count = _split_products(
            products, buckets, column, Products(xs, ys, x_starts, y_starts), *cursors
        )
        if product_count < 0:
            return None
        x_starts, y_starts = x_starts[: product_count + 1], y_starts[: product_count + 1]
        products = Products(xs[: x_starts[-1]], ys[: y_starts[-1]], x_starts, y_starts)
    return products


def sort_by_selectivity(buckets: Buckets, columns: Iterable[int]) -> list[int]:
    """`columns`, starting with those that leave the fewest pairs, which keeps the products small."""
    right = buckets.right.T[
        np.random.default_rng(0).integers(buckets.right.shape[1], size=(2, _SAMPLE_PAIRS))
    ]
    agreements = ((right[0] == right[1]) | (right == buckets.universal - 1).any(axis=0)).sum(axis=0)
    return sorted(columns, key=agreements.__getitem__)


def count_product_labels(products: Products, labels: Indices, label_count: int) -> tuple[Indices, Indices]:
    """For each x and label of a product: the key `x * label_count + label`, and the y's with that label."""
    product_indices = np.repeat(np.arange(len(products.y_starts) - 1), np.diff(products.y_starts))
    keys, counts = np.unique(product_indices * label_count + labels[products.ys], return_counts=True)
    x_starts, x_counts = (
        products.x_starts[keys // label_count],
        np.diff(products.x_starts)[keys // label_count],
    )
    positions = np.arange(x_counts.sum()) + np.repeat(x_starts + x_counts - x_counts.cumsum(), x_counts)
    x_keys = products.xs[positions].astype(np.intp) * label_count
    return x_keys + np.repeat(keys % label_count, x_counts), np.repeat(counts, x_counts)


@compile_unvectorized
def _split_products(
    products: Products,
    buckets: Buckets,
    column: int,
    refined: Products,
    x_cursors: Indices,
    y_cursors: Indices,
    used: Indices,
) -> int:
    """A counting sort of each product by its buckets in `column`.

    Returns the number of products in `refined`, or -1 if they do not fit. The last three parameters are
    zeroed buffers with an entry per bucket. A cursor is first a count, then 1 plus a position, or else 0.
    """
    left, right, starts, accepted, universal = buckets
    product_count, universal_bucket = 0, np.uintp(universal[column])
    for product in range(len(products.x_starts) - 1):
        used[0], used_count = universal_bucket, 1
        for is_copy_pass in (False, True):
            for position in range(products.y_starts[product], products.y_starts[product + 1]):
                y = products.ys[np.uintp(position)]
                for bucket in (np.uintp(right[np.uintp(column), np.uintp(y)]), universal_bucket):
                    if not is_copy_pass:
                        if not y_cursors[bucket] and bucket != universal_bucket:
                            used[used_count], used_count = bucket, used_count + 1
                        y_cursors[bucket] += 1
                    elif y_cursors[bucket]:
                        refined.ys[np.uintp(y_cursors[bucket] - 1)] = y
                        y_cursors[bucket] += 1
            for position in range(products.x_starts[product], products.x_starts[product + 1]):
                x = products.xs[np.uintp(position)]
                row = left[np.uintp(column), np.uintp(x)]
                for index in range(starts[np.uintp(row)], starts[np.uintp(row + 1)]):
                    bucket = np.uintp(accepted[np.uintp(index)])
                    if y_cursors[bucket]:
                        if is_copy_pass:
                            refined.xs[np.uintp(x_cursors[bucket] - 1)] = x
                        x_cursors[bucket] += 1
            for index in range(used_count):
                bucket = np.uintp(used[index])
                if is_copy_pass or not x_cursors[bucket]:
                    x_cursors[bucket] = y_cursors[bucket] = 0
                    continue
                x_start, y_start = refined.x_starts[product_count], refined.y_starts[product_count]
                x_stop, y_stop = x_start + x_cursors[bucket], y_start + y_cursors[bucket]
                if x_stop > len(refined.xs) or y_stop > len(refined.ys):
                    return -1
                product_count += 1
                refined.x_starts[product_count], refined.y_starts[product_count] = x_stop, y_stop
                x_cursors[bucket], y_cursors[bucket] = x_start + 1, y_start + 1
    return product_count
