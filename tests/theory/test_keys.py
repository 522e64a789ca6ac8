from functools import cache, partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import satred
from satred.theory.dependencies import determination, differences, partition_differences
from tests.definitions import theory
from tests.definitions.reducts import find_minimal_sets, list_subsets
from tests.tables import make_table, to_index_sets
from tests.theory.samples import NUMBERS, generate_rows, parse_attributes

COLUMN_SETS = st.frozensets(st.integers(0, 4), max_size=3)


def assert_matches_definitions(source, column_count, closure):
    closure = cache(closure)
    assert to_index_sets(source.keys()) == theory.find_keys(column_count, closure)
    assert to_index_sets(source.antikeys()) == theory.find_antikeys(column_count, closure)
    assert all(
        parse_attributes(source.closure(subset)) == closure(subset) for subset in list_subsets(column_count)
    )
    dependencies = list(source.dependencies())
    for target in range(column_count):
        expected = theory.find_determinants(column_count, closure, target)
        assert to_index_sets(source.determinants(target)) == expected
        assert (
            to_index_sets(
                dependency.left for dependency in dependencies if dependency.right == (str(target),)
            )
            == expected
        )


def force_per_column_strategy(patch):
    patch.setattr(partition_differences, "is_applicable", lambda *_: False)
    patch.setattr(differences, "NARROW_COLUMN_COUNT", 0)


@pytest.mark.parametrize("strategy", ["all-pairs", "refinement", "per-column"])
@given(rows=generate_rows(NUMBERS, 9, 5, min_columns=0))
def test_relation_matches_definitions(strategy, rows):
    with pytest.MonkeyPatch.context() as patch:
        if strategy != "all-pairs":
            patch.setattr(differences, "_MAX_ALL_PAIRS_ROW_COUNT", 0)
        if strategy == "per-column":
            force_per_column_strategy(patch)
            patch.setattr(determination, "_MAX_UNSIMPLIFIED_CLAUSE_COUNT", 0)
        assert_matches_definitions(
            satred.Relation(make_table(rows, missing="value")),
            len(rows[0]),
            partial(theory.compute_table_closure, rows),
        )


@pytest.mark.parametrize(("row_count", "per_column"), [(300, False), (3000, False), (3000, True)])
def test_large_relations_match_definitions(monkeypatch, row_count, per_column):
    if per_column:
        force_per_column_strategy(monkeypatch)
    cells = np.random.default_rng(row_count).integers(0, [2, 3, 9, 40, 300, 5000], (row_count, 6))
    rows = np.column_stack([cells, (cells[:, 1] + cells[:, 3]) % 7]).tolist()
    assert_matches_definitions(
        satred.Relation(make_table(rows)), 7, partial(theory.compute_table_closure, rows)
    )


@pytest.mark.parametrize(("seed", "column_count"), [*enumerate([*range(5, 21), *range(5, 19), 24])])
def test_partition_refinement_matches_pair_comparison(monkeypatch, seed, column_count):
    monkeypatch.setattr(partition_differences, "_MAX_ENTRIES_PER_ROW", 1 << column_count)
    rng = np.random.default_rng(seed)
    cells = rng.integers(
        0, rng.choice([1, 2, 2, 3, 5, 30], column_count), (rng.integers(6, 400), column_count)
    )
    cells[:, 0] = (cells[:, 1] + cells[:, 2] * cells[:, 3]) % 4
    source = make_table(cells.tolist())
    expected = set(satred.Relation(source).dependencies())
    monkeypatch.setattr(differences, "_MAX_ALL_PAIRS_ROW_COUNT", 0)
    assert set(satred.Relation(source).dependencies()) == expected


@pytest.mark.parametrize("column_count", [64, 65])
def test_dependency_at_word_boundary(column_count):
    rows = [[0] * (column_count - 2) + pair for pair in ([0, 0], [1, 0], [2, 1])]
    dependencies = [
        dependency for dependency in satred.Relation(make_table(rows)).dependencies() if dependency.left
    ]
    assert dependencies == [((str(column_count - 2),), (str(column_count - 1),))]


@given(dependencies=st.lists(st.tuples(COLUMN_SETS, COLUMN_SETS), max_size=6))
def test_scheme_matches_definitions(dependencies):
    assert_matches_definitions(
        satred.Scheme(dependencies, range(5)), 5, partial(theory.compute_scheme_closure, dependencies)
    )


@given(antikeys=st.lists(COLUMN_SETS, max_size=6))
def test_keys_from_antikeys_match_definition(antikeys):
    expected = find_minimal_sets(5, lambda subset: not any(subset <= antikey for antikey in antikeys))
    assert to_index_sets(satred.keys_from_antikeys(antikeys, range(5))) == expected


@given(rows=generate_rows(st.integers(0, 2), 6, 6, min_columns=3), decision_count=st.integers(1, 2))
def test_decision_table_scheme_matches_definition(rows, decision_count):
    column_count = len(rows[0]) - decision_count
    relation = satred.Relation(
        make_table([row[:column_count] for row in rows], *[*zip(*rows, strict=True)][column_count:])
    )
    decisions = frozenset(range(column_count, len(rows[0])))
    expected = find_minimal_sets(
        column_count, lambda subset: decisions <= theory.compute_table_closure(rows, subset)
    )
    if not expected:
        with pytest.raises(satred.InputError, match="inconsistent"):
            relation.scheme()
    else:
        scheme = relation.scheme()
        assert to_index_sets(dependency.left for dependency in scheme.declared_dependencies) == expected
        assert {dependency.right for dependency in scheme.declared_dependencies} == {
            ("d0", "d1")[:decision_count]
        }


@pytest.fixture
def special_names_path(tmp_path):
    path = tmp_path / "odd.csv"
    path.write_text('"a,b",c -> d,"say ""x""",#e f,same\n1,1,1,1,0\n1,2,2,1,0\n2,2,3,1,0\n3,1,3,2,0\n')
    return path


def test_dependency_and_antikey_output_round_trips(cli, special_names_path, tmp_path):
    output, path = cli("keys", special_names_path, "--json").json, tmp_path / "input.txt"
    keys = {frozenset(key) for key in output["keys"]}
    assert keys == {
        frozenset(reduct) for reduct in satred.reduce(special_names_path, "indiscernibility").reducts()
    }
    assert output["antikeys"] == cli("keys", special_names_path, "--antikeys", "--json").json["antikeys"]
    for query in ("dependencies", "antikeys"):
        path.write_text(cli("keys", special_names_path, f"--{query}").out)
        round_trip = cli(
            "keys",
            path,
            "--given",
            query,
            "--columns",
            special_names_path.read_text().splitlines()[0],
            "--json",
        )
        assert {*map(frozenset, round_trip.json["keys"])} == keys


def test_keys_command_output(cli, special_names_path):
    relation = satred.Relation(special_names_path)
    assert cli("keys", special_names_path, "--dependencies").out.splitlines() == [
        *map(repr, relation.dependencies())
    ]
    assert cli("keys", special_names_path, "--determine", "same", "--json").json["dependencies"] == [
        {"left": [], "right": ["same"]}
    ]
    assert cli("keys", special_names_path, "--closure", "a,b").out == '"a,b",#e f,same\n'
    assert cli("keys", special_names_path, "--closure", "a,b", "--json").json["closure"] == [
        "a,b",
        "#e f",
        "same",
    ]
    scheme = cli("keys", "--example", "ordered", "--scheme", "--json").json["dependencies"]
    assert sorted("".join(dependency["left"]) for dependency in scheme) == ["abc", "abd", "ace", "ade"]
    assert all(dependency["right"] == ["decision"] for dependency in scheme)
    total = len(list(relation.dependencies()))
    for limit in range(total + 1):
        output = cli("keys", special_names_path, "--dependencies", "--limit", limit, "--json").json
        assert (len(output["dependencies"]), output["complete"]) == (limit, limit == total)


@pytest.mark.parametrize(
    "text",
    [
        "a, b -> c\nc -> d",
        "\ufeffa,b->c;c-->d;\r\n\r\n",
        '# rules\n{a, b} → {c}\n"c" -> d, # why',
        "a,b,->c\rc->d",
    ],
)
def test_dependency_syntax_variants_parse_equally(tmp_path, text):
    (tmp_path / "input.txt").write_bytes(text.encode())
    assert satred.Scheme.read(tmp_path / "input.txt").declared_dependencies == [
        (("a", "b"), ("c",)),
        (("c",), ("d",)),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> b\na, b", "line 2"),
        ("a -> b -> c", "not a dependency"),
        ("a ->", "not a dependency"),
        ('"a -> b', "quotation mark"),
        ("AB -> C; C -> A", "one column or several"),
        ("a b -> c; c -> a", "one column or several"),
    ],
)
def test_malformed_dependencies_are_rejected(text, message):
    with pytest.raises(satred.InputError, match=message):
        satred.Scheme(text)


def test_invalid_input_is_rejected(cli, tmp_path):
    assert "--missing value" in cli("keys", "--example", "cars").err
    assert cli("keys", "--example", "cars", "--missing", "value").status == 0
    assert "is not a column" in cli("keys", "--example", "sars", "--determine", "Fevre").err
    path = tmp_path / "antikeys.txt"
    path.write_text("a, b\n")
    assert "--columns" in cli("keys", path, "--given", "antikeys").err
    assert cli("keys", path, "--given", "antikeys", "--columns", "a,b,c").out == "c\n"
    for text in ("a -> b\n", "a;b\nc", "a b\nb c"):
        path.write_text(text)
        assert "one column or several" in cli("keys", path, "--given", "antikeys").err
    path.write_text("{a, b}\n\nb,c,\n")
    assert list(satred.keys_from_antikeys(path)) == [("a", "c")]
