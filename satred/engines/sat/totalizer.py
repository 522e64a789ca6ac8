"""An incremental totalizer (Martins, Joshi, Manquinho and Lynce, 2014).

PySAT's `ITotalizer` is unsafe on the main thread (see `call_off_main_thread`), and a thread per call would
cost more than the SAT calls of a typical core.
"""

from collections.abc import Iterator, Sequence
from itertools import islice


class Totalizer:
    """A unary counter: `outputs[i]` is implied if more than i of `literals` are true."""

    def __init__(self, literals: Sequence[int]) -> None:
        self.size = len(literals)
        self.outputs = list(literals) if self.size == 1 else []
        middle = self.size // 2
        self._children = (Totalizer(literals[:middle]), Totalizer(literals[middle:])) if middle else ()

    def extend_outputs(self, output_count: int, new_variables: Iterator[int]) -> list[list[int]]:
        """Create the first `output_count` outputs, at most `size`, and return the clauses that are new."""
        previous_count, output_count = len(self.outputs), min(output_count, self.size)
        if output_count <= previous_count:
            return []
        clauses = [
            clause for child in self._children for clause in child.extend_outputs(output_count, new_variables)
        ]
        self.outputs += islice(new_variables, output_count - previous_count)
        # For each child and count, the literals that are false if the child reaches that count.
        left, right = ([[], *([-output] for output in child.outputs)] for child in self._children)
        for total in range(previous_count + 1, output_count + 1):
            for left_count in range(max(0, total - len(right) + 1), min(total + 1, len(left))):
                clauses.append([*left[left_count], *right[total - left_count], self.outputs[total - 1]])
        return clauses
