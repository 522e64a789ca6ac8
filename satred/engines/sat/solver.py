"""Interruptible use of PySAT. The variable `attribute + 1` is true if that attribute is selected."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from pysat.card import ITotalizer
from pysat.solvers import MinisatGH

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.problem import Clause
from satred.engines.common import thresholds
from satred.runtime.execution import ExecutionContext


def to_literals(clause: Clause) -> list[int]:
    positive = [attribute + 1 for attribute in bits.list_members(clause.positive)]
    return positive + [-attribute - 1 for attribute in bits.list_members(clause.negative)]


def iterate_literal_lists(clauses: Bits, execution: ExecutionContext) -> Iterator[list[int]]:
    """The positive `clauses` in DIMACS numbering."""
    step = 1 + thresholds.CLAUSES_PER_SLICE // clauses.shape[1]
    for start in range(0, len(clauses), step):
        execution.check()
        yield from bits.to_lists(clauses[start : start + step], first=1)


def call_off_main_thread[Result](function: Callable[[], Result]) -> Result:
    """Call `function` on a new thread and wait for it, also after KeyboardInterrupt.

    On the main thread, PySAT's encoders, `solve` and `propagate` install a SIGINT handler that leaves
    the C code by `longjmp`, even from inside `malloc`, which deadlocks the process.
    """
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function).result()


def solve_in_slices(solver: MinisatGH, execution: ExecutionContext, assumptions: Sequence[int] = ()) -> bool:
    """Whether the formula is satisfiable. With `expect_interrupt`, PySAT installs no SIGINT handler."""
    while (is_satisfiable := solver.solve_limited(assumptions, expect_interrupt=True)) is None:
        execution.check()
        solver.conf_budget(thresholds.CONFLICTS_PER_SLICE)
    return bool(is_satisfiable)


def configure_solver(
    solver: MinisatGH, variable_count: int, max_size: int | None, execution: ExecutionContext
) -> None:
    """Allow at most `max_size` true variables, make every decision false, and set the conflict budget.

    A true variable is then forced, so models tend to be minimal. PySAT does not guarantee that, so
    callers check it.
    """
    max_variable = variable_count
    if max_size is not None and max_size < variable_count:
        variables = list(range(1, variable_count + 1))
        with call_off_main_thread(lambda: ITotalizer(variables, max_size, variable_count)) as totalizer:
            for clauses in batched(totalizer.cnf.clauses, thresholds.CLAUSES_PER_SLICE, strict=False):
                execution.check()
                solver.append_formula(clauses)
            solver.add_clause([-totalizer.rhs[max_size]])
            max_variable = totalizer.top_id
    solver.set_phases(list(range(-max_variable, 0)))
    solver.conf_budget(thresholds.CONFLICTS_PER_SLICE)
