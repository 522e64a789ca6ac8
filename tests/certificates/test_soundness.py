"""No certificate makes a false claim pass, however well it is forged."""

import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from pysat.solvers import Glucose4

import satred
from satred.certificates import storage
from satred.certificates.claims import Certificate, Claim, WitnessedClause
from satred.certificates.formula import generate_formula
from satred.certificates.required_clauses import RequiredClauses, build_certified_content, compute_fingerprint
from satred.certificates.verification import verify_certificate
from satred.runtime.execution import ExecutionContext
from tests.certificates.cases import (
    compute_cost,
    draw_constraints,
    draw_costs,
    make_case,
    parametrize_criteria_and_methods,
)
from tests.definitions.reducts import list_subsets
from tests.tables import make_table


def build_certificate(test_case, kind, listed_sets, extra_clauses=(), **settings):
    """Build the strongest certificate for `listed_sets`: all required clauses, and a proof if one exists."""
    content, names = (
        build_certified_content(test_case.source, test_case.criterion),
        tuple(map(str, range(test_case.attribute_count))),
    )
    claim = Claim(kind, test_case.criterion, names, compute_fingerprint(content), **settings)
    blocks = RequiredClauses(content, test_case.criterion, {}, {}, "", ExecutionContext()).iterate_blocks()
    clauses = [block.get_clause(index) for block in blocks for index in range(len(block.sets))] + [
        *extra_clauses
    ]
    reducts, proof = [sorted(a + 1 for a in reduct) for reduct in listed_sets], ["0"]
    if reducts or kind == "all":
        formula_clauses = [
            *generate_formula(
                claim, reducts, [clause.attributes for clause in clauses], "", ExecutionContext()
            )
        ]
        with Glucose4(with_proof=True) as solver:
            solver.append_formula(formula_clauses)
            proof = proof if solver.solve() else solver.get_proof() + proof
    return Certificate(claim, reducts, clauses, storage.parse_numbers(" ".join(proof)))


def is_true_claim(kind, listed_sets, reducts, costs=None, max_size=None):
    if len(set(listed_sets)) < len(listed_sets) or not set(listed_sets) <= reducts:
        return False
    if kind == "all":
        return set(listed_sets) == {
            reduct for reduct in reducts if max_size is None or len(reduct) <= max_size
        }
    if not listed_sets:
        return False
    max_cost = max(compute_cost(reduct, costs) for reduct in listed_sets)
    other_costs = [compute_cost(reduct, costs) for reduct in reducts - set(listed_sets)]
    if kind == "ties":
        return all(compute_cost(r, costs) == max_cost for r in listed_sets) and all(
            cost > max_cost for cost in other_costs
        )
    return all(cost >= max_cost for cost in other_costs) and (kind == "top" or len(listed_sets) == 1)


@parametrize_criteria_and_methods
def test_a_claim_can_be_verified_exactly_if_it_is_true(criterion, method):
    generator, part_counts = random.Random(criterion), Counter()
    for _ in range(25):
        test_case = make_case(criterion, generator)
        constraints, all_subsets = (
            draw_constraints(test_case.attribute_count, generator),
            list_subsets(test_case.attribute_count),
        )
        reducts = test_case.find_reducts(**constraints)
        for kind in ("all", "minimum", "ties", "top") * 2:
            if kind == "all":
                objective = {"max_size": generator.choice([None, None, 0, 1, 2, 3])}
            else:
                objective = {"costs": draw_costs(test_case.attribute_count, generator)}
            listed_sets = sorted(
                sorted(reducts, key=sorted), key=partial(compute_cost, costs=objective.get("costs"))
            )
            listed_sets = listed_sets[: generator.choice([1, 1, 2, 3, 99, 99])]
            change = generator.choice(["", "", "drop", "add", "alter", "repeat", "ignore constraints"])
            if change == "add":
                listed_sets.append(generator.choice(all_subsets))
            elif change == "ignore constraints":
                listed_sets = sorted(test_case.find_reducts(), key=sorted)
            elif change and listed_sets:
                removed_set = listed_sets.pop(generator.randrange(len(listed_sets)))
                altered = (
                    [removed_set ^ {generator.randrange(test_case.attribute_count)}]
                    if test_case.attribute_count
                    else []
                )
                listed_sets += {"drop": [], "alter": altered, "repeat": [removed_set, removed_set]}[change]
            verdict = verify_certificate(
                build_certificate(test_case, kind, listed_sets, **constraints, **objective),
                test_case.source,
                ExecutionContext(),
            )
            assert verdict.holds == is_true_claim(kind, listed_sets, reducts, **objective), str(verdict)
            part_counts[verdict.part] += 1
    assert part_counts.keys() == {None, "reduct", "proof"}


@parametrize_criteria_and_methods
def test_clause_verifies_only_if_every_preserving_set_hits_it(criterion, method):
    generator, part_counts = random.Random(criterion), Counter()
    for _ in range(12):
        test_case = make_case(criterion, generator, max_row_count=6)
        valid_certificate = build_certificate(test_case, "all", test_case.find_reducts())
        pairs = [(x, y) for x in range(1, 8) for y in range(1, 8)]
        sets = [sorted(a + 1 for a in subset) for subset in list_subsets(test_case.attribute_count)]
        candidate_clauses = [
            WitnessedClause(*generator.choice(pairs), generator.choice(sets)) for _ in range(15)
        ]
        candidate_clauses += [
            clause._replace(attributes=generator.choice(sets)) for clause in valid_certificate.clauses
        ]
        candidate_clauses += [
            WitnessedClause(clause.other_row, clause.row, clause.attributes)
            for clause in valid_certificate.clauses
        ]
        for clause in candidate_clauses + valid_certificate.clauses[-2:]:
            verdict = verify_certificate(
                replace(valid_certificate, clauses=[*valid_certificate.clauses, clause]),
                test_case.source,
                ExecutionContext(),
            )
            assert verdict.part == (None if clause in valid_certificate.clauses else "clause")
            assert not verdict or all(
                any(a + 1 in clause.attributes for a in r) for r in test_case.find_reducts()
            )
            part_counts[verdict.part] += 1
    assert part_counts.keys() == {None, "clause"}


def test_clause_from_unrequired_pair_fails_verification(method, path):
    # Rows 1 and 2 have one decision; row 4 has none.
    source = make_table([[0, 0], [1, 0], [0, 1], [1, 1]], [0, 0, 1, None])
    satred.certify(source, path)
    valid_certificate = storage.load_certificate(path, ExecutionContext())
    for clause in (
        WitnessedClause(1, 2, [1]),
        WitnessedClause(3, 4, [1]),
        WitnessedClause(4, 3, [1]),
        WitnessedClause(1, 1, []),
        WitnessedClause(1, 99, [2]),
    ):
        assert (
            verify_certificate(replace(valid_certificate, clauses=[clause]), source, ExecutionContext()).part
            == "clause"
        )


@parametrize_criteria_and_methods
def test_changed_table_fails_even_with_updated_fingerprint(criterion, method, path):
    generator, failure_count = random.Random(criterion), 0
    for _ in range(25):
        test_case = make_case(criterion, generator)
        while (other_case := make_case(criterion, generator)).attribute_count != test_case.attribute_count:
            pass
        satred.certify(test_case.source, path, criterion)
        certificate, digest = (
            storage.load_certificate(path, ExecutionContext()),
            compute_fingerprint(build_certified_content(other_case.source, criterion)),
        )
        if digest != certificate.claim.fingerprint:
            assert verify_certificate(certificate, other_case.source, ExecutionContext()).part == "table"
        updated_certificate = replace(certificate, claim=replace(certificate.claim, fingerprint=digest))
        verdict = verify_certificate(updated_certificate, other_case.source, ExecutionContext())
        assert not verdict or test_case.find_reducts() == other_case.find_reducts()
        failure_count += not verdict
    assert failure_count


def test_every_changed_cell_fails_verification(version_1_files, cli):
    header, *rows = [line.split(",") for line in Path("patients.csv").read_text().splitlines()]
    for x, a in np.ndindex(len(rows), len(header) - 1):
        changed = [row.copy() for row in rows]
        changed[x][a + 1] = next(row[a + 1] for row in rows if row[a + 1] != rows[x][a + 1])
        Path("changed.csv").write_text("\n".join(map(",".join, [header, *changed])))
        command_result = cli("verify", "changed.csv", "all.cert")
        assert command_result.status == 1 and "changed.csv has changed" in command_result.out


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        (["--forbid", "fever"], "with the stated forbid"),
        (["--require", "fever"], "with the stated require"),
        (["--bins", "age=cuts:50"], "with the stated cuts"),
        (["--radius", "age=5"], "with the stated radius"),
        (["--max-size", "2"], "of size at most 2"),
        (["--ignore", "fever"], "read with --ignore fever"),
        (["--decision", "fever"], "read with --decision fever"),
        (["--missing-marks", "cold"], "read with --missing-marks cold"),
        (["--no-header", "--skip-lines", "3"], "read with --no-header --skip-lines 3"),
    ],
)
def test_a_setting_that_narrows_the_claim_is_part_of_the_statement(
    options, expected_text, version_1_files, cli
):
    assert cli("all", "patients.csv", *options, "--certificate", "narrow.cert").status == 0
    command_result = cli("verify", "patients.csv", "narrow.cert")
    assert command_result.status == 0 and expected_text in command_result.out.splitlines()[0]
    assert expected_text in satred.verify("patients.csv", "narrow.cert").claim


def test_unapplied_read_options_are_not_reported(version_1_files):
    text = Path("all.cert").read_text().replace('"fingerprint"', '"read": {"ignore": ["age"]}, "fingerprint"')
    Path("all.cert").write_text(text)
    assert satred.verify("patients.csv", "all.cert").part == "table"
    verdict = satred.verify(satred.read("patients.csv"), "all.cert")
    assert verdict and "ignore" not in str(verdict)


def test_verifying_uses_no_solver_engine_or_criterion(version_1_files):
    script = """
import sys
from satred.cli.main import main
assert main(["verify", "patients.csv", "cheapest.cert"]) == 0
prefixes = ("pysat", "pulp", "highspy", "satred.engines", "satred.criteria", "satred.cnf", "satred.reduction")
assert not (loaded := [name for name in sys.modules if name.startswith(prefixes)]), loaded
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
