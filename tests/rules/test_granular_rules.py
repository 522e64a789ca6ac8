from collections import Counter
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

import satred
from tests.definitions import theory
from tests.tables import make_table
from tests.theory.samples import FLAGS, generate_rows, parse_attributes


def count_rules(rules):
    return Counter(
        (parse_attributes(premise), parse_attributes(conclusion), *statistics)
        for premise, conclusion, *statistics in rules
    )


@given(rows=generate_rows(FLAGS, min_columns=0), strength=st.sampled_from(["strong", "weak"]), data=st.data())
def test_rules_match_definition(rows, strength, data):
    decisions = data.draw(generate_rows(FLAGS, max_columns=3, row_count=len(rows)))
    source = make_table(rows, *zip(*decisions, strict=True))
    context, expected = (
        satred.DecisionContext(source, strength),
        theory.list_granular_rules(rows, decisions, strength),
    )
    assert count_rules(context.granular_rules()) == Counter(expected)
    assert count_rules(context.granular_rules(optimal=True)) == Counter(rule for rule in expected if rule[-1])
    assert count_rules(context.fused_rules()) == Counter(theory.list_fused_rules(rows, decisions, strength))


def format_rule(rule):
    return " ".join([*rule["premise"], "->", *rule["conclusion"]])


def test_rules_match_published_example(cli):
    assert cli("rules", "--example", "decision-context", "--json").json["count"] == 5
    optimal = cli("rules", "--example", "decision-context", "--optimal", "--json").json["rules"]
    assert [*map(format_rule, optimal)] == ["a1 a3 -> d1 d3", "a1 a2 a5 -> d1 d2", "a2 a3 a4 -> d3"]
    fused = cli("rules", "--example", "decision-context", "--fuse", "--json").json["rules"]
    uncertain = ["a2 a4 -> d3", "a1 -> d3", "a2 -> d3"]
    certain = [
        "a3 -> d3",
        "a1 a3 -> d1 d3",
        "a1 a3 -> d3",
        "a1 a2 a4 a5 -> d1 d2",
        *map(format_rule, optimal),
    ]
    expected = dict.fromkeys(uncertain, Fraction(7, 8)) | dict.fromkeys(certain, 1)
    assert {format_rule(rule): rule["confidence"] for rule in fused} == expected


def test_limit_marks_output_as_partial(cli):
    for limit, complete in ((0, False), (4, False), (5, True)):
        output = cli("rules", "--example", "decision-context", "--limit", limit, "--json").json
        assert (len(output["rules"]), output["complete"]) == (limit, complete)
