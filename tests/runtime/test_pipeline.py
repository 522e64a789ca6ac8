"""Kernels from the shortened compiler pipeline compute what their Python source does."""

import numpy as np
import pytest

from satred.runtime.jit import compile_inline, compile_nonallocating


@compile_inline
def shift_number(number, bit_count):
    return (number << bit_count) // 3 + number**2


def copy_elements(source, target, flags, row, column):
    target[row, column] = source[column, row]
    target[np.uintp(1), column] += source[-1, row] * 2
    flags[row] = flags[column] or source[row, row] > 4


def sum_shifted_numbers(count):
    number = total = 0
    while number < count:
        total += shift_number(number, 2)
        number += 1
    return total


copy_elements_kernel = compile_nonallocating(copy_elements)


@pytest.mark.parametrize("arrange", [np.copy, np.asfortranarray, lambda matrix: matrix[::-1, ::2]])
def test_element_access_agrees_with_numpy(arrange):
    source = arrange(np.arange(24, dtype=np.int32).reshape(4, 6))
    for row, column in (0, 2), (-1, 1), (2, -3):
        results = []
        for function in copy_elements, copy_elements_kernel:
            target, flags = np.zeros((3, 4), np.float64), np.array([False, False, True, False])
            function(source, target, flags, row, column)
            results.append((target.tolist(), flags.tolist()))
        assert results[0] == results[1]


def test_an_inline_function_is_not_specialized_for_constants():
    expected = sum((number << 2) // 3 + number**2 for number in range(9))
    kernel = compile_nonallocating(sum_shifted_numbers)
    kernel._cache.disable()
    assert kernel(9) == expected
    assert len(shift_number.signatures) == 1
