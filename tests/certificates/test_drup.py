import random
from itertools import combinations, product

import numpy as np
import pytest
from pysat.solvers import Glucose4

from satred.certificates import drup
from satred.errors import TimeLimitError
from satred.runtime.execution import ExecutionContext


def find_error(formula, variable_count, steps, execution=None):
    """A step is a clause, or "d" and a clause."""

    def flatten_clauses(lines):
        return np.array(
            [drup.DELETE if token == "d" else token for line in lines for token in [*line, 0]], np.int32
        )

    return drup.find_proof_error(
        flatten_clauses(formula), variable_count, flatten_clauses(steps), execution or ExecutionContext()
    )


def propagate_units(clauses, true_literals):
    """The literals that unit propagation makes true, or None at a conflict."""
    true_literals = set(true_literals)
    while not any(-literal in true_literals for literal in true_literals):
        open_clauses = [
            {member for member in clause if -member not in true_literals}
            for clause in clauses
            if true_literals.isdisjoint(clause)
        ]
        if set() in open_clauses:
            return None
        if not (
            units := {
                member for open_clause in open_clauses if len(open_clause) == 1 for member in open_clause
            }
        ):
            return true_literals
        true_literals |= units
    return None


def is_implied(clause, clauses):
    return propagate_units(clauses, [-literal for literal in clause]) is None


def find_error_by_definition(formula, steps):
    """As the manual defines it: a deletion removes one copy, and never undoes a unit."""
    clauses = [*map(set, formula)]
    for number, step in enumerate(steps, 1):
        if (units := propagate_units(clauses, [])) is None:
            return None
        if step[:1] == ["d"]:
            if set(step[1:]) in clauses:
                clauses.remove(set(step[1:]))
                clauses += [{unit} for unit in units]
        elif is_implied(step, clauses):
            clauses.append(set(step))
        else:
            return f"step {number} does not follow by unit propagation"
    return None if is_implied([], clauses) else "it ends without a contradiction"


def is_satisfiable(formula, variable_count):
    models = product(*([v, -v] for v in range(1, variable_count + 1)))
    return any(all(set(model) & set(clause) for clause in formula) for model in models)


@pytest.mark.parametrize("visits", [1, drup._VISITS_PER_CALL])
def test_checker_matches_definition(visits, monkeypatch):
    monkeypatch.setattr(drup, "_VISITS_PER_CALL", visits)
    generator, error_prefixes = random.Random(visits), []
    for _ in range(400):
        variable_count = generator.randint(3, 7)
        literals = [*range(-variable_count, 0), *range(1, variable_count + 1)]
        # Literals may repeat, and a clause may contain both signs.
        formula = [
            generator.choices(literals, k=generator.choice([2, 3, 3, 3, 4]))
            for _ in range(generator.randint(0, 9 * variable_count))
        ]
        steps, known_clauses = [], [*formula]
        for _ in range(generator.randint(0, 40)):
            clause = generator.choices(literals, k=generator.choice([0, 1, 1, 2, 2, 2, 3, 4]))
            if generator.random() < 0.2:
                deleted_clause = generator.choice([*known_clauses, clause])
                steps.append(["d", *generator.sample(deleted_clause, len(deleted_clause))])
            elif is_implied(clause, known_clauses) or generator.random() < 0.03:
                steps.append(clause)
                known_clauses.append(clause)
        proof_error = find_error(formula, variable_count, steps)
        assert proof_error == find_error_by_definition(formula, steps), (formula, steps)
        assert proof_error or not is_satisfiable(formula, variable_count)
        error_prefixes.append(proof_error and proof_error[:2])
    assert all(error_prefixes.count(prefix) > 30 for prefix in (None, "st", "it"))


def build_pigeonhole_formula(hole_count):
    holes = [
        [pigeon * hole_count + hole + 1 for hole in range(hole_count)] for pigeon in range(hole_count + 1)
    ]
    exclusion_clauses = [[-a, -b] for hole in zip(*holes, strict=True) for a, b in combinations(hole, 2)]
    return holes + exclusion_clauses, hole_count * (hole_count + 1)


def generate_proof(formula):
    with Glucose4(formula, with_proof=True) as solver:
        assert not solver.solve()
        return [
            [token if token == "d" else int(token) for token in line.split()[:-1]]
            for line in solver.get_proof()
        ]


def test_solver_proof_refutes_only_its_formula():
    formula, variable_count = build_pigeonhole_formula(7)
    steps = generate_proof(formula)
    assert any(step[:1] == ["d"] for step in steps)
    assert find_error(formula, variable_count, steps) is None
    assert find_error(formula, variable_count, steps[: len(steps) // 2]) == "it ends without a contradiction"
    # Without any one clause the formula is satisfiable.
    for index in range(0, len(formula), 9):
        assert find_error(formula[:index] + formula[index + 1 :], variable_count, steps)


@pytest.mark.parametrize(
    ("formula", "steps", "expected"),
    [
        ([], [], "it ends without a contradiction"),
        ([], [[]], "step 1 does not follow by unit propagation"),
        ([[]], [], None),
        ([[1, 2]], [[1, 2], [3]], "step 2 has a variable that the formula lacks"),
        ([[1, 2]], [["d", -3]], "step 1 has a variable that the formula lacks"),
        ([[1, 2]], [[1, "d", 2]], "step 1 has a variable that the formula lacks"),
        ([[1, 2]], [[-(2**31)]], "step 1 has a variable that the formula lacks"),
        # Deleting a unit's reason must not admit its negation, as it would under DRAT.
        ([[1], [-1, 2]], [["d", -1, 2], [-2], []], "step 2 does not follow by unit propagation"),
    ],
)
def test_edge_cases(formula, steps, expected):
    assert find_error(formula, 2, steps) == expected


def test_unterminated_clause_is_rejected():
    assert (
        drup.find_proof_error(np.array([1, 0], np.int32), 1, np.array([1], np.int32), ExecutionContext())
        == "its last clause is not terminated"
    )


def test_time_limit_stops_checker():
    with pytest.raises(TimeLimitError):
        find_error(*build_pigeonhole_formula(3), [], ExecutionContext(0))
