"""The sizes of overlapping granules and their conflicts, counted on products instead of pairs."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.discernibility.bicliques import (
    Buckets,
    Products,
    assign_buckets,
    refine_products,
    sort_by_selectivity,
)
from satred.discernibility.separators import Codes, Separator
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating

# A product is compared pair by pair, in vectors, up to this many pairs per object. Beyond, a histogram pays.
_MAX_PAIRS_PER_ENTRY = 12
_VECTOR_COLUMNS = 32
_LOOKUPS_PER_CALL = 10_000_000


class GranuleCounts(NamedTuple):
    """Both have a row per object, and a column for a set with each attribute added."""

    sizes: NDArray[np.int32]
    conflicts: NDArray[np.int32]


class _Rows(NamedTuple):
    """Each has a row per object, and a column per attribute, padded to a multiple of _VECTOR_COLUMNS."""

    # The transposes of the fields of Buckets.
    left: Codes
    right: Codes
    # The interval of codes that x accepts, and the code of y.
    low: Codes
    high: Codes
    codes: Codes


class ProductCounter:
    """Fastest if each set extends the previous one. The last attribute must separate nothing."""

    def __init__(
        self, attributes: Sequence[Separator], pair_selectors: Sequence[Separator], *, only_separable: bool
    ) -> None:
        self._attributes, self._only_separable = attributes, only_separable
        self._selector_columns = range(len(attributes), len(attributes) + len(pair_selectors))
        self._buckets = assign_buckets([*attributes, *pair_selectors])
        # The previous set, and its products; None stands for all pairs.
        self._members: set[int] = set()
        self._products: Products | None = None
        # For each object, the selected pairs that no attribute separates.
        self._inseparable_counts: NDArray[np.int32] | None = None

    def count_granules(self, members: Sequence[int], execution: ExecutionContext) -> GranuleCounts | None:
        """None if products do not suit the attributes. Objects without conflicts may have a size of 0."""
        if self._only_separable and self._inseparable_counts is None:
            if (counts := self._count_selected(range(len(self._attributes) - 1), execution)) is None:
                return None
            self._inseparable_counts = counts.conflicts[:, [-1]]
        if (counts := self._count_selected(members, execution)) is None:
            return None
        if self._inseparable_counts is not None:
            # Those pairs lie in every granule.
            counts = GranuleCounts(counts.sizes, (counts.conflicts - self._inseparable_counts).clip(0))
        # An object without conflicts has none under a superset.
        self._products = self._products and self._products.restrict_xs(counts.conflicts[:, -1] > 0)
        return counts

    def _count_selected(self, members: Sequence[int], execution: ExecutionContext) -> GranuleCounts | None:
        if (buckets := self._buckets) is None:
            return None
        if not self._members.issubset(members):
            self._members, self._products = set(), None
        added = sort_by_selectivity(buckets, sorted(set(members) - self._members))
        products = refine_products(self._products, buckets, added, execution)
        unselected = products and refine_products(products, buckets, self._selector_columns, execution)
        if products is None or unselected is None:
            self._buckets = None
            return None
        self._members, self._products = set(members), products
        sizes, unselected_counts = (
            self._count_unseparated(pairs, buckets, execution) for pairs in (products, unselected)
        )
        return GranuleCounts(sizes, sizes - unselected_counts)

    @cached_property
    def _rows(self) -> _Rows:
        assert self._buckets is not None
        column_count = -(-len(self._attributes) // _VECTOR_COLUMNS) * _VECTOR_COLUMNS
        rows = _Rows(*np.zeros((5, self._buckets.left.shape[1], column_count), np.int32))
        for column, attribute in enumerate(self._attributes):
            rows.left[:, column], rows.right[:, column] = (
                self._buckets.left[column],
                self._buckets.right[column],
            )
            rows.low[:, column] = np.append(attribute.low, 0)[attribute.left]
            rows.high[:, column] = np.append(attribute.high, np.iinfo(np.int32).max)[attribute.left]
            rows.codes[:, column] = attribute.right
        return rows

    def _count_unseparated(self, products: Products, buckets: Buckets, execution: ExecutionContext) -> Codes:
        """For each x and attribute, the y's of `products` that the attribute does not separate from x."""
        attribute_count = len(self._attributes)
        counts, histogram = np.zeros_like(self._rows.left), np.zeros(buckets.universal[-1] + 1, np.int32)
        buckets = buckets._replace(universal=buckets.universal[:attribute_count])
        has_intervals = all(attribute.elements is None for attribute in self._attributes)
        max_ratio = _MAX_PAIRS_PER_ENTRY if has_intervals else 0
        lookup_counts = (products.x_starts + products.y_starts) * attribute_count
        boundaries = np.searchsorted(lookup_counts, np.arange(0, lookup_counts[-1], _LOOKUPS_PER_CALL))
        for span in pairwise([*boundaries.tolist(), len(lookup_counts) - 1]):
            execution.check()
            _count_in_products(products, span, buckets, self._rows, max_ratio, histogram, counts)
        return counts[:, :attribute_count]


@compile_nonallocating
def _count_in_products(
    products: Products,
    span: tuple[int, int],
    buckets: Buckets,
    rows: _Rows,
    max_pairs_per_entry: int,
    histogram: Codes,
    counts: Codes,
) -> None:
    """Add the products in the range `span` to `counts`. `histogram` is zeroed, with an entry per bucket."""
    _, _, starts, accepted, universal = buckets
    left, right, low, high, codes = rows
    for product in range(span[0], span[1]):
        x_start, x_stop = products.x_starts[product], products.x_starts[product + 1]
        y_start, y_stop = products.y_starts[product], products.y_starts[product + 1]
        x_count, y_count = x_stop - x_start, y_stop - y_start
        if x_count * y_count <= max_pairs_per_entry * (x_count + y_count):
            for x_position in range(x_start, x_stop):
                x = np.uintp(products.xs[x_position])
                for y_position in range(y_start, y_stop):
                    y = np.uintp(products.ys[y_position])
                    for column in range(counts.shape[1]):
                        code = codes[y, column]
                        counts[x, column] += (code < 0) | (code >= low[x, column]) & (code <= high[x, column])
            continue
        for column in range(len(universal)):
            histogram[np.uintp(universal[column])] = y_count
        for position in range(y_start, y_stop):
            y = np.uintp(products.ys[position])
            for column in range(len(universal)):
                histogram[np.uintp(right[y, column])] += 1
        for position in range(x_start, x_stop):
            x = np.uintp(products.xs[position])
            for column in range(len(universal)):
                row = left[x, column]
                for index in range(starts[np.uintp(row)], starts[np.uintp(row + 1)]):
                    counts[x, column] += histogram[np.uintp(accepted[np.uintp(index)])]
        for position in range(y_start, y_stop):
            y = np.uintp(products.ys[position])
            for column in range(len(universal)):
                histogram[np.uintp(right[y, column])] = 0
