import csv
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import satred
from tests.definitions import dominance, reducts, tolerance
from tests.tables import make_table, to_index_sets
from tests.theory.samples import (
    FLAGS,
    NUMBERS,
    SETS,
    generate_rows,
    parse_attributes,
    parse_concept,
    parse_side,
)


def draw_decision_table(data, rows):
    decisions = [data.draw(st.integers(0, 2)) for _ in rows]
    return make_table(rows, decisions), decisions


def build_pair_predicates(criterion, rows, d):
    """Return two predicates: whether a row pair is required, and whether two cells are discernible."""
    all_attributes = range(len(rows[0]))
    if criterion.startswith("dominance"):
        cones = dominance.compute_cones(rows, all_attributes, ["gain"] * len(all_attributes))
        max_decisions = [max(d[y] for y, cone in enumerate(cones) if x in cone) for x in range(len(rows))]
        is_required = {
            "dominance": lambda x, y: x != y,
            "dominance-lower": lambda x, y: d[y] < min(d[z] for z in cones[x]),
            "dominance-upper": lambda x, y: max_decisions[y] < d[x],
        }[criterion]
        return is_required, lambda a, b: not dominance.is_at_least(b, a, "gain")
    generalized_decisions = tolerance.compute_generalized_decision(
        tolerance.compute_granules(rows, all_attributes), d
    )
    is_required_from = {
        "indiscernibility": lambda x, y: True,
        "decision-relative": lambda x, y: d[x] != d[y],
        "generalized-decision": lambda x, y: d[y] not in generalized_decisions[x],
        "positive-region": lambda x, y: len(generalized_decisions[x]) == 1 and d[x] != d[y],
    }[criterion]
    return (
        lambda x, y: y < x and (is_required_from(x, y) or is_required_from(y, x)),
        lambda a, b: not tolerance.are_tolerant(a, b, "wildcard"),
    )


@given(
    criterion=st.sampled_from([*list(tolerance.PRESERVED)[:4], *list(dominance.PRESERVED)[:3]]),
    rows=generate_rows(NUMBERS) | generate_rows(st.integers(0, 1)),
    data=st.data(),
)
def test_matrix_function_and_tree_match_definitions(criterion, rows, data):
    source, decisions = draw_decision_table(data, rows)
    is_required, are_discernible = build_pair_predicates(criterion, rows, decisions)
    expected = {
        (x, y): tuple(str(a) for a, cell in enumerate(row) if are_discernible(cell, other[a]))
        for x, row in enumerate(rows)
        for y, other in enumerate(rows)
        if is_required(x, y)
    }
    assert satred.matrix(source, criterion).entries == expected
    raw_entries = set(filter(None, expected.values()))
    minimal = {
        parse_attributes(entry)
        for entry in raw_entries
        if not any(set(other) < set(entry) for other in raw_entries)
    }
    assert to_index_sets(satred.discernibility_function(source, criterion).clauses) == minimal
    paths = sorted(
        entry for entry in raw_entries if not any(entry[:end] in raw_entries for end in range(len(entry)))
    )
    assert satred.information_tree(source, criterion).paths == paths


@given(
    criterion=st.sampled_from(
        ["lattice", "oe-lattice", "oe-meet", "oe-granular", "oe-join", "ae-lattice", "ae-meet", "ae-granular"]
    ),
    rows=generate_rows(FLAGS, 5),
)
def test_concept_matrix_transversals_equal_reducts(criterion, rows):
    if criterion == "oe-join" and rows.count(rows[0]) == len(rows):
        with pytest.raises(satred.InputError, match="all rows are equal"):
            satred.matrix(make_table(rows), criterion)
        return
    matrix, clauses = satred.matrix(make_table(rows), criterion), []
    for pair, entry in matrix.entries.items():
        child, parent, gained = (
            *(parse_concept(matrix.concepts[index])[1] for index in pair),
            parse_side(entry, parse_attributes),
        )
        is_signed = criterion.startswith("oe")
        assert gained == ((child[0] - parent[0], child[1] - parent[1]) if is_signed else child - parent)
        clauses.append(gained[0] | gained[1] if is_signed else gained)
    expected = to_index_sets(satred.reduce(make_table(rows), criterion).reducts())
    assert reducts.find_minimal_transversals(len(rows[0]), clauses) == expected


@given(rows=generate_rows(NUMBERS) | generate_rows(SETS), data=st.data())
def test_contingency_tables_match_definition(rows, data):
    source, d = draw_decision_table(data, rows)
    subset = sorted(data.draw(st.sets(st.integers(0, len(rows[0]) - 1))))
    result, granules = satred.contingency(source, subset), tolerance.compute_granules(rows, subset)
    values = [tuple(row[a] for a in subset) for row in rows]
    expected = {
        value: [
            [sum(d[y] == label for y in members) for label in sorted(set(d))]
            for members in ([y for y, other in enumerate(values) if other == value], granules[x])
        ]
        for x, value in enumerate(values)
    }
    assert sorted(map(list, zip(result.basic.tolist(), result.tolerant.tolist(), strict=True))) == sorted(
        expected.values()
    )
    pairs = [(x, y) for x, y in combinations(range(len(rows)), 2) if d[x] != d[y]]
    assert result.pairs == len(pairs)
    assert result.unequal_pairs == sum(values[x] != values[y] for x, y in pairs)
    assert result.separated_pairs == sum(y not in granules[x] for x, y in pairs)


def test_results_match_published_examples(cli):
    paths = cli("matrix", "--example", "ordered", "--tree", "--json").json["paths"]
    assert [*map("".join, paths)] == ["a", "bcde", "be", "cd"]
    output = cli(
        "matrix", "--example", "languages", "--contingency", "--attributes", "Speaking", "--json"
    ).json
    assert (output["unequal_pairs"], output["separated_pairs"]) == (22, 5)
    cars = satred.matrix(satred.example("cars"))
    assert cars["x3", "x5"] == cars["x5", "x3"] == ("Price", "Size")


def test_matrix_and_function_json_output(cli):
    def run_json(*arguments):
        return cli("matrix", "--json", "--example", *arguments).json

    cars = run_json("cars")
    assert (cars["names"], cars["symmetric"]) == ([f"x{x}" for x in range(1, 7)], True)
    assert len(cars["entries"]) == 15
    assert {"pair": ["x6", "x3"], "attributes": ["Price", "Size"]} in cars["entries"]
    assert run_json("cars", "--function")["function"] == [["Size"], ["Max-Speed"], ["Price", "Mileage"]]
    lattice = run_json("three-way")
    extents = dict(
        zip(lattice["names"], ("".join(concept["extent"]) for concept in lattice["concepts"]), strict=True)
    )
    entries = {tuple(map(extents.get, entry["pair"])): entry["attributes"] for entry in lattice["entries"]}
    assert (len(entries), entries["4", "14"]) == (17, [["c"], ["d"]])


def test_csv_and_latex_escape_names(cli, tmp_path):
    path = tmp_path / "odd.csv"
    path.write_text("id,a_b & 5%,\\input,d\n=1+1,1,1,yes\n[y],2,2,no\n")
    rows = list(csv.reader(cli("matrix", path, "--csv").out.splitlines()))
    assert rows == [["", "'=1+1", "[y]"], ["'=1+1", "", ""], ["[y]", "{a_b & 5%, \\input}", ""]]
    assert r"\{a\_b \& 5\%, \textbackslash{}input\}" in cli("matrix", path, "--latex").out
    function = r"$(\mbox{a\_b \& 5\%} \vee \mbox{\textbackslash{}input})$"
    assert cli("matrix", path, "--function", "--latex").out == function + "\n"


def test_oversized_matrix_error_reports_shape():
    with pytest.raises(satred.InputError, match="1,200 by 1,200"):
        satred.matrix(make_table([[x] for x in range(1200)]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["matrix-misleads"], "strong-distribution-matrix"),
        (["ae-join"], "--function"),
        (["cars", "--by", "concepts"], "only these criteria"),
        (["cars", "--contingency"], "needs a decision"),
        (["cars", "--csv", "--json"], "only one"),
    ],
)
def test_invalid_input_is_rejected(cli, arguments, message):
    command_result = cli("matrix", "--example", *arguments)
    assert (command_result.status, command_result.out) == (2, "")
    assert message in command_result.err
