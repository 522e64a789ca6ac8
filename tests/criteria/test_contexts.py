import random

import pytest

import satred
from satred.bitsets import bits
from satred.cli.invocation import Invocation
from satred.cli.summary import print_summary
from satred.criteria.audit import count_non_preserving
from satred.runtime.execution import ExecutionContext
from tests.criteria.assertions import assert_matches_definition
from tests.definitions import neighbourhoods
from tests.definitions.reducts import find_minimal_transversals
from tests.tables import make_table, to_index_sets

DEGENERATE_CONTEXTS = [
    ([[0, 1]], [[1]]),
    ([[], []], [[0], [1]]),
    ([[], []], [[1, 0], [1, 1]]),
    ([[0, 1], [1, 0]], [[0], [0]]),
    ([[0, 0], [0, 0]], [[1, 0], [0, 1]]),
    ([[1], [1], [0]], [[0, 1, 1], [0, 0, 1], [1, 1, 0]]),
]


def generate_contexts(rng, case_count):
    for _ in range(case_count):
        row_count, attribute_count, decision_count = rng.randint(3, 10), rng.randint(2, 6), rng.randint(1, 3)
        density = rng.choice([0.3, 0.5, 0.7])
        yield (
            [[int(rng.random() < density) for _ in range(attribute_count)] for _ in range(row_count)],
            [rng.choices([0, 1], k=decision_count) for _ in range(row_count)],
        )


@pytest.mark.parametrize("strength", ["strong", "weak"])
@pytest.mark.parametrize("kind", neighbourhoods.PRESERVED)
def test_all_queries_match_the_definition(strength, kind):
    rng = random.Random(strength + kind)
    for rows, decisions in [*DEGENERATE_CONTEXTS, *generate_contexts(rng, 30)]:
        neighbourhood_sets = neighbourhoods.compute_neighbourhoods(decisions, strength)

        def compute_value(subset, rows=rows, neighbourhood_sets=neighbourhood_sets):
            return neighbourhoods.PRESERVED[kind](
                neighbourhoods.compute_granules(rows, subset), neighbourhood_sets
            )

        reduction = satred.reduce(make_table(rows, *zip(*decisions, strict=True)), f"{strength}-{kind}")
        assert_matches_definition(reduction, compute_value, rng.choice([None, rng.choices(range(3), k=6)]))
        outside_parts = neighbourhoods.compute_outside_parts(
            neighbourhoods.compute_granules(rows, range(len(rows[0]))), neighbourhood_sets
        )
        assert reduction.consistent == (not any(outside_parts))


@pytest.mark.parametrize("strength", ["strong", "weak"])
@pytest.mark.parametrize("kind", ["distribution", "max-distribution"])
def test_matrix_criterion_matches_published_entries_and_counts_non_preserving_reducts(strength, kind):
    for rows, decisions in [*DEGENERATE_CONTEXTS, *generate_contexts(random.Random(strength + kind), 20)]:
        attribute_count, neighbourhood_sets = (
            len(rows[0]),
            neighbourhoods.compute_neighbourhoods(decisions, strength),
        )

        def compute_value(subset, rows=rows, neighbourhood_sets=neighbourhood_sets):
            return neighbourhoods.PRESERVED[kind](
                neighbourhoods.compute_granules(rows, subset), neighbourhood_sets
            )

        entries = neighbourhoods.list_matrix_entries(rows, compute_value(range(attribute_count)))
        reduction = satred.reduce(
            make_table(rows, *zip(*decisions, strict=True)), f"{strength}-{kind}-matrix"
        )
        assert_matches_definition(
            reduction, lambda subset, entries=entries: all(subset & entry for entry in entries)
        )
        actual = find_minimal_transversals(attribute_count, entries)
        packed_reducts = bits.from_subsets(map(bits.make_subset, actual), attribute_count)
        failure_count = sum(
            compute_value(reduct) != compute_value(range(attribute_count)) for reduct in actual
        )
        assert (
            count_non_preserving(reduction.criterion, reduction.system, packed_reducts, ExecutionContext())
            == failure_count
        )


def test_audit_counts_a_non_preserving_matrix_reduct():
    reduction = satred.reduce(satred.example("matrix-misleads"), "strong-distribution-matrix")
    packed_reducts = bits.from_subsets(
        [reduction.encode_subset(["a", "c", "e"]), reduction.encode_subset(list("abcde"))], 5
    )
    assert (
        count_non_preserving(reduction.criterion, reduction.system, packed_reducts, ExecutionContext()) == 1
    )


def test_summary_reports_whether_matrix_reducts_preserve(cli):
    arguments = ["--example", "matrix-misleads", "--criterion", "strong-distribution-matrix"]
    for command in ("all", "minimum"):
        assert "would not preserve strong-distribution;" in cli(command, *arguments).err
    assert "need not preserve strong-distribution" in cli("count", *arguments).err
    preserving_result = cli(
        "all", "--example", "decision-context", "--criterion", "strong-distribution-matrix"
    )
    assert "every one preserves strong-distribution" in preserving_result.err


@pytest.mark.parametrize("console_state", [{"_time_limit": 0}, {"interrupted": True}])
def test_audit_is_skipped_after_timeout_or_interrupt(console_state, capsys):
    reduction = satred.reduce(satred.example("matrix-misleads"), "strong-distribution-matrix")
    minimum, invocation = reduction.minimum(), Invocation()
    vars(invocation.watchdog).update(console_state)
    print_summary(reduction, minimum.metadata, "", invocation, minimum.batches)
    assert "need not preserve strong-distribution" in capsys.readouterr().err


@pytest.mark.parametrize("criterion", ["strong-neighbourhood", "weak-neighbourhood", "weak-distribution"])
def test_categorical_decision_is_scaled_to_one_column_per_value(criterion):
    rng = random.Random(criterion)
    for rows, _ in generate_contexts(rng, 10):
        decision = rng.choices([2, 3, 4], k=len(rows))
        scaled = [[int(d == value) for d in decision] for value in (2, 3, 4)]
        assert to_index_sets(satred.reduce(make_table(rows, decision), criterion).reducts()) == to_index_sets(
            satred.reduce(make_table(rows, *scaled), criterion).reducts()
        )


def test_crosses_and_blanks_read_as_ones_and_zeros(cli, tmp_path):
    text = "id,a,b,c,d1,d2\nx1,1,0,1,1,0\nx2,1,1,0,0,1\nx3,0,1,1,0,0\nx4,1,0,0,1,1\n"
    (tmp_path / "digits.csv").write_text(text)
    (tmp_path / "crosses.csv").write_text(text.replace(",1", ",x").replace(",0", ","))
    options = ["--decision", "d*", "--criterion", "strong-neighbourhood"]
    digits, crosses = (cli("all", tmp_path / name, *options) for name in ("digits.csv", "crosses.csv"))
    assert crosses.out == digits.out == "a,b,c\n"
    assert "4 rows" in crosses.err
