import json
import pickle
import random
from decimal import Decimal
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import satred
from satred.rules import cover, subset_search
from satred.rules.rule_search import RuleSearch
from tests.reduction.test_constraints import generate_case, reduce_case
from tests.rules.test_decision_rules import RULE_CRITERIA, WEATHER, evaluate_rule


def list_covered_rows(rules, case):
    """For each rule, its supporting rows that support no rule with a stronger conclusion."""
    evaluated = [evaluate_rule(rule, case)[1:] for rule in rules]
    return {
        rule: frozenset(
            y
            for y in rows
            if case.decisions[y] in allowed
            and not any(
                y in other and case.decisions[y] in stronger < allowed for other, stronger in evaluated
            )
        )
        for rule, (rows, allowed) in zip(rules, evaluated, strict=True)
    }


@pytest.mark.parametrize("criterion", RULE_CRITERIA)
def test_cover_size_equals_brute_force(criterion):
    rng, sizes = random.Random(criterion), []
    for _ in range(12):
        case = generate_case(rng, criterion)
        reduction = reduce_case(case)
        covered_rows = list_covered_rows(satred.decision_rules(reduction).rules, case)
        row_sets = set(covered_rows.values())
        expected_rows = set().union(*row_sets)
        expected_size = next(
            size
            for size in range(len(row_sets) + 1)
            if any(set().union(*selection) == expected_rows for selection in combinations(row_sets, size))
        )
        actual = satred.decision_rules(reduction, cover=True)
        assert actual.complete and len(actual) == actual.lower_bound == expected_size
        assert set().union(*(covered_rows[rule] for rule in actual)) == expected_rows
        assert actual.uncovered == len(case.rows) - len(expected_rows)
        sizes.append(expected_size)
    assert max(sizes) > 2


@pytest.fixture
def random_table_path(tmp_path):
    path = tmp_path / "random.csv"
    pd.DataFrame(np.random.default_rng(0).integers(3, size=(30, 7))).add_prefix("c").to_csv(path, index=False)
    return path


@pytest.mark.parametrize(("error", "expected_status"), [(satred.TimeLimitError, 3), (KeyboardInterrupt, 130)])
def test_stopped_cover_covers_the_rows(cli, monkeypatch, random_table_path, error, expected_status):
    minimum = cli("rules", random_table_path, "--cover", "--json").json

    def stop_search(*_):
        if error is satred.TimeLimitError:
            monkeypatch.setattr("satred.cli.invocation.Invocation.remaining_seconds", 0)
        raise error("stopped")

    monkeypatch.setattr(cover.CoverSearch, "minimize_cover", stop_search)
    command_result = cli("rules", random_table_path, "--cover", "--json")
    partial = command_result.json
    assert (command_result.status, partial["complete"], partial["uncovered"]) == (expected_status, False, 0)
    assert partial["lower_bound"] <= minimum["lower_bound"] == minimum["count"] <= partial["count"]
    assert "PARTIAL" in command_result.err and "not proved minimum" in command_result.err


def test_cover_of_a_wide_table_covers_every_row_before_the_listing_ends(monkeypatch):
    monkeypatch.setattr("satred.rules.decision_rules.MAX_RULES", 5000)
    cells = np.random.default_rng(0).integers(4, size=(60, 40))
    rules = satred.decision_rules(cells, cover=True, time_limit=600)
    assert not rules.complete and rules.uncovered == 0


def test_cover_of_an_incomplete_listing_is_not_proved(monkeypatch, random_table_path):
    monkeypatch.setattr("satred.rules.decision_rules.MAX_RULES", 20)
    rules = satred.decision_rules(random_table_path, cover=True, time_limit=600)
    assert len(rules) > 1 and not rules.complete and rules.lower_bound == 1
    assert not satred.decision_rules(random_table_path, cover=True, time_limit=0).complete


@pytest.mark.parametrize(
    "options", [{"cover": True, "limit": 1}, {"min_confidence": 2}, {"min_confidence": "high"}]
)
def test_invalid_options_are_rejected(options):
    with pytest.raises(satred.InputError, match=next(iter(options))):
        satred.decision_rules(WEATHER, **options)


def test_min_confidence_filters_exactly(random_table_path):
    reduction = satred.reduce(random_table_path, tolerate=0.1)
    rules = satred.decision_rules(reduction)
    expected = [rule for rule in rules if rule.confidence >= Fraction(4, 5)]
    assert len(expected) < len(rules) and any(rule.confidence == Fraction(4, 5) for rule in expected)
    for min_confidence in (0.8, "80%"):
        assert list(satred.decision_rules(reduction, min_confidence=min_confidence)) == expected


def test_conditions_have_typed_values_and_bounds(cli, tmp_path):
    conditions = {
        str(condition): pickle.loads(pickle.dumps(condition))
        for options in ({"bins": {"wind": [1.5, 5]}}, {"radius": {"wind": 0.5}})
        for rule in satred.decision_rules(WEATHER, **options)
        for condition in rule.conditions
    }
    typed = {text: (c.operand, c.lower, c.upper, c.includes_lower) for text, c in conditions.items()}
    assert typed["warm = 0"] == (0, None, None, False) and typed["sky = rain"][0] == "rain"
    assert typed["wind > 5"] == (None, 5, None, False)
    assert typed["wind in (1.5, 5]"] == (None, Decimal("1.5"), 5, False)
    assert typed["wind in [0.5, 1.5]"] == (None, Decimal("0.5"), Decimal("1.5"), True)
    (path := tmp_path / "table.csv").write_text("a,d\n1,x\n2,y\n")
    rule = json.loads(cli("rules", path, "--no-id", "--bins", "a=cuts:1.5", "--json").out)["rules"][0]
    assert rule["conditions"] == [["a", "<=", "1.5"]]
    assert rule["typed_conditions"] == [{"attribute": "a", "relation": "<=", "upper": 1.5}]
    assert rule["typed_conclusions"] == [[{"attribute": "d", "relation": "=", "operand": "x"}]]


@pytest.mark.parametrize("criterion", RULE_CRITERIA[:3])
def test_subset_search_equals_row_search(monkeypatch, criterion):
    """The search by rows is tested against the definition."""
    rng = np.random.default_rng(0)
    for options in [{}, {"max_size": 2}, {"shortest": True}, {"min_support": 2, "min_confidence": 0.6}] * 3:
        cells = pd.DataFrame(rng.integers(rng.integers(2, 5, 6), size=(60, 6))).add_prefix("c")
        cells["c0"] = cells["c0"].where(rng.random(60) < 0.8)
        reduction = satred.reduce(cells, criterion, missing="value", forbid=["c1"][: rng.integers(2)])
        expected = satred.decision_rules(reduction, **options)
        with monkeypatch.context() as patch:
            patch.setattr(subset_search, "MIN_ROW_COUNT", 0)
            patch.delattr(RuleSearch, "_search_rows")
            actual = satred.decision_rules(reduction, **options)
        assert (actual.rules, actual.uncovered) == (expected.rules, expected.uncovered)
