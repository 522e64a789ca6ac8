import operator
import random
from fractions import Fraction

import pandas as pd
import pytest

import satred
from satred.cli.invocation import Invocation
from satred.rules import decision_rules, rule_search
from satred.runtime.status import Status
from tests.definitions.analysis import Case
from tests.definitions.reducts import find_minimal_sets
from tests.reduction.test_constraints import ATTRIBUTE_COUNT, generate_case, reduce_case

RULE_CRITERIA = [
    "generalized-decision",
    "positive-region",
    "decision-relative",
    "dominance-lower",
    "dominance-upper",
]
COMPARISONS = {"=": operator.eq, ">=": operator.ge, "<=": operator.le, ">": operator.gt}


def evaluate_condition(condition, cell, missing):
    """Evaluate `condition` on `cell` from its formatted strings only."""
    _, relation, value = condition
    if cell is None:
        return missing == "wildcard" or value == "missing"
    if relation == "in":
        low, high = map(Fraction, value[1:-1].split(","))
        number = Fraction(str(cell))
        return (low < number or (value[0] == "[" and low == number)) and number <= high
    return (
        value == "known" if relation == "is" else COMPARISONS[relation](Fraction(str(cell)), Fraction(value))
    )


def evaluate_rule(rule, case):
    """The rule's attributes, the rows that satisfy its conditions, and the decisions that it allows."""
    rows = {
        y
        for y in case.objects
        if all(evaluate_condition(c, case.rows[y][int(c[0])], case.missing) for c in rule.conditions)
    }
    allowed = {
        d
        for d in case.decisions
        if any(evaluate_condition(conclusion, d, "value") for (conclusion,) in rule.conclusions)
    }
    assert (rule.support, rule.matching) == (sum(case.decisions[y] in allowed for y in rows), len(rows))
    return frozenset(int(c.attribute) for c in rule.conditions), frozenset(rows), frozenset(allowed)


def compute_expected_rules(case):
    """Map each rule's (attributes, values, decisions) to the rows that satisfy its conditions."""
    d, rules, upper = case.decisions, {}, case.criterion == "dominance-upper"
    for x in case.objects:

        def compute_granule(subset, x=x):
            return frozenset(y for y in case.objects if not case.apart[(y, x) if upper else (x, y)] & subset)

        granule_decisions = {d[y] for y in compute_granule(set(range(ATTRIBUTE_COUNT)))}
        allowed = {
            "generalized-decision": granule_decisions,
            "positive-region": granule_decisions if len(granule_decisions) == 1 else set(),
            "decision-relative": {d[x]},
            "dominance-lower": {t for t in d if t >= min(granule_decisions)},
            "dominance-upper": {t for t in d if t <= max(granule_decisions)},
        }[case.criterion]
        if allowed and (len(allowed) == 1 or allowed != set(d)):
            for reduct in find_minimal_sets(ATTRIBUTE_COUNT, lambda subset, x=x: case.preserves(subset, x)):
                values = tuple(case.rows[x][a] for a in sorted(reduct))
                rules[reduct, values, frozenset(allowed)] = compute_granule(reduct)
    return rules


def is_implied(case, rule, other):
    """Whether the ordered rule `other` has weaker bounds than `rule`, and the same conclusion."""

    def is_weaker(a, bound, other_bound):
        if bound is None or other_bound is None:
            return bound is other_bound
        return (
            other_bound <= bound
            if (a in case.lower) == (case.criterion == "dominance-upper")
            else other_bound >= bound
        )

    return (
        rule != other
        and rule[::2] == other[::2]
        and all(map(is_weaker, sorted(rule[0]), rule[1], other[1], strict=False))
    )


@pytest.mark.parametrize("criterion", RULE_CRITERIA)
def test_rules_match_local_reducts(criterion):
    rng = random.Random(criterion)
    for radius in (0, 0, 0.1) * 4:
        case = generate_case(rng, criterion)
        case = Case(case.rows, case.decisions, criterion, case.missing, radius, case.lower)
        rules = compute_expected_rules(case)
        retained = [
            key
            for key in rules
            if not (case.ordered and any(is_implied(case, key, other) for other in rules))
        ]
        expected = sorted(((key[0], rules[key], key[2]) for key in retained), key=make_sort_key)
        reduction = reduce_case(case, radius=radius, engine=rng.choice(["sat", "auto"]))
        actual = satred.decision_rules(reduction)
        assert (
            actual.complete
            and sorted((evaluate_rule(rule, case) for rule in actual), key=make_sort_key) == expected
        )
        covered = {y for _, rows, allowed in expected for y in rows if case.decisions[y] in allowed}
        assert actual.uncovered == len(case.rows) - len(covered)
        assert [rule.support for rule in actual] == sorted((rule.support for rule in actual), reverse=True)
        filtered = satred.decision_rules(reduction, max_size=2, min_support=2)
        assert set(filtered) == {rule for rule in actual if len(rule.conditions) <= 2 and rule.support >= 2}


def make_sort_key(rule):
    return [*map(sorted, rule)]


@pytest.mark.parametrize("criterion", RULE_CRITERIA)
def test_support_is_exact_under_constraints(criterion):
    rng, uncertain_count = random.Random(criterion), 0
    for _ in range(8):
        case = generate_case(rng, criterion)
        reduction = reduce_case(
            case, bins=dict.fromkeys(range(ATTRIBUTE_COUNT), "cuts:0.15,0.4"), tolerate=0.3, forbid="0"
        )
        for rule in satred.decision_rules(reduction):
            assert 0 not in evaluate_rule(rule, case)[0]
            uncertain_count += rule.confidence < 1
    assert uncertain_count


WEATHER = pd.DataFrame(
    {"sky": ["sun", "sun", "rain", "rain"], "wind": [1, 9, 2, 8], "warm": [1, 0, 0, 1], "play": [*"ynnn"]}
)


def test_rule_formatting():
    rules = satred.decision_rules(WEATHER, bins={"wind": [5]}, object=2, shortest=True)
    assert [*map(str, rules)] == [
        "if wind > 5 then play = n  (support 2, confidence 1)",
        "if warm = 0 then play = n  (support 2, confidence 1)",
    ]
    sets = pd.DataFrame({"speaks": [{"de", "en"}, {"fr"}], "d": [0, 1], "e": [1, 1]})
    assert str(satred.decision_rules(sets, decision=["d", "e"]).rules[0]).startswith(
        "if speaks meets {de;en} then d = 0 and e = 1"
    )


def test_truncated_result_is_marked_partial(monkeypatch):
    rules = satred.decision_rules(WEATHER, limit=2)
    assert len(rules) == 2 and not rules.complete and "PARTIAL" in repr(rules)
    assert rules.status is Status.TRUNCATED
    timed_out = satred.decision_rules(WEATHER, time_limit=0)
    assert not timed_out.complete and timed_out.status is Status.TIMED_OUT
    monkeypatch.setattr(decision_rules, "MAX_RULES", 2)
    with pytest.raises(satred.InputError, match="more than 2 minimal rules"):
        satred.decision_rules(WEATHER)


def test_unsupported_criterion_is_rejected():
    with pytest.raises(satred.InputError, match="no rules under"):
        satred.decision_rules(satred.example("ordered"), "dominance-quality")


@pytest.fixture
def wide_table_path(tmp_path):
    """A table with tens of millions of minimal rules."""
    generator, path = random.Random(0), tmp_path / "wide.csv"
    rows = [[generator.randrange(4) for _ in range(61)] for _ in range(100)]
    pd.DataFrame(rows).add_prefix("c").to_csv(path, index=False)
    return path


@pytest.mark.parametrize("criterion", ["generalized-decision", "dominance-lower"])
@pytest.mark.parametrize(("error", "expected_status"), [(satred.TimeLimitError, 3), (KeyboardInterrupt, 130)])
def test_stopped_search_outputs_serialized_rules(
    cli, monkeypatch, wide_table_path, criterion, error, expected_status
):
    """The time after a stop is short because checks are frequent and the output is serialized already."""
    add_rules, stored_counts = rule_search.RuleSearch._add_rules, []

    def add_rules_then_stop(search, *arguments):
        add_rules(search, *arguments)
        stored_counts.append(search.store.count)
        if len(stored_counts) == 3:
            monkeypatch.setattr(decision_rules, "Rule", None)
            if error is KeyboardInterrupt:
                raise error
            monkeypatch.setattr(Invocation, "remaining_seconds", 0)
            search.execution.deadline._time_limit = 0

    monkeypatch.setattr(rule_search.RuleSearch, "_add_rules", add_rules_then_stop)
    command_result = cli("rules", wide_table_path, "--criterion", criterion, "--json")
    output = command_result.json
    assert (command_result.status, output["complete"], len(stored_counts)) == (expected_status, False, 3)
    assert 0 < output["count"] == len(output["rules"]) == stored_counts[-1] <= 3 * rule_search._CHUNK_SIZE
    assert "PARTIAL" in command_result.err


def test_rule_maximum_under_a_time_limit_keeps_the_rules(cli, monkeypatch, wide_table_path):
    monkeypatch.setattr(decision_rules, "MAX_RULES", 100)
    rules = satred.decision_rules(wide_table_path, time_limit=600)
    assert len(rules) > 100 and not rules.complete and not rules.finished
    command_result = cli("rules", wide_table_path, "--time-limit", 600)
    assert (command_result.status, command_result.out.splitlines()) == (3, [*map(repr, rules)])
    assert "stopped at the maximum of 100 rules" in command_result.err


def test_rules_are_sorted_by_support_length_row_and_attributes(wide_table_path):
    rules = satred.decision_rules(wide_table_path, max_size=2, limit=2000)
    keys = [
        (-rule.support, len(rule.conditions), int(rule.row), [int(c.attribute[1:]) for c in rule.conditions])
        for rule in rules
    ]
    assert len(keys) > 100 and keys == sorted(keys)


def test_tolerance_is_in_the_summary_and_json(cli, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,b,d\n0,0,x\n1,0,y\n1,1,y\n2,1,y\n0,1,y\n")
    command_result = cli("rules", path, "--tolerate", "30%", "--json")
    # The first row has 4 required pairs, of which 1 is tolerated. Each other row has 1.
    assert [command_result.json[key] for key in ("tolerate", "required_pairs", "allowance")] == [0.3, 8, 1]
    assert "up to 1 of 8 required pairs" in command_result.err and "tolerance is 30%" in command_result.err
