"""One list of notes, the same in the summary, the JSON and Python, and true under the options in use."""

import json
import warnings

import pandas as pd
import pytest

import satred

PATIENTS = "id,age,cough,flu\np1,20,dry,no\np2,35,?,yes\np3,50,dry,yes\np4,20,,no\np5,35,wet,\np6,50,?,no\n"
CONTEXT = "id;a;b;d\nx1;1;0;1\nx2;0;1;0\nx3;1;1;1\n"
SALARIES = "salary,grade,d\n237,0,0\n682,1,1\n967,0,0\n921,1,1\n"


@pytest.fixture
def write_table(tmp_path):
    def write_text(text):
        path = tmp_path / "t.csv"
        path.write_text(text, "utf-8")
        return path

    return write_text


def select_notes(result, kind):
    return [note for note in result.notes if note.kind == kind]


def create_salary_frame():
    return pd.DataFrame({"salary": range(1000, 1040), "grade": [0, 1] * 20, "d": [0, 0, 1, 1] * 10})


def test_notes_cover_roles_rows_markers_and_bins(write_table):
    reduction = satred.reduce(write_table(PATIENTS), bins="cuts:30")
    assert [(note.kind, note.columns, note) for note in reduction.notes] == [
        ("decision", ("flu",), "decision flu (the last column)"),
        ("row-names", ("id",), "row names from id"),
        ("rows", ("flu",), "left out: 1 row without a decision"),
        ("missing", ("cough",), "3 missing cells (as wildcards: 2 '?', 1 blank)"),
        ("bins", ("age",), "age is cut at 30"),
    ]


@pytest.mark.parametrize(
    "command",
    [
        *("all", "count", "minimum", "core", "check", "coverage", "rules", "heuristic johnson", "compare"),
        *("encode -o t.cnf", "approximate", "matrix", "matrix --contingency", "matrix --function"),
        *("concepts", "keys", "keys --dependencies", "keys --closure a", "keys --scheme"),
        "rules --criterion strong-neighbourhood",
    ],
)
def test_summary_and_json_show_the_same_notes(command, cli, write_table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_table(CONTEXT)
    notes = cli(*command.split(), path, "--id", "id", "--json", "--quiet").json["notes"]
    texts = [note["text"] for note in notes]
    assert "row names from id" in texts and any("--delimiter" in text for text in texts)
    assert all({"kind", "text", "columns"} <= note.keys() for note in notes)
    summary = cli(*command.split(), path, "--id", "id").err
    assert [summary.count(text) for text in texts] == [1] * len(texts)


def test_python_results_carry_the_notes(cli, write_table, tmp_path):
    path = write_table(CONTEXT)
    reduction = satred.reduce(path)
    expected = cli("all", path, "--json").json["notes"]
    for result in (
        *(reduction, reduction.reducts(), reduction.count(), reduction.minimum(), reduction.relevance()),
        *(reduction.check("a"), reduction.coverage(), satred.heuristic("johnson", reduction)),
        *(satred.decision_rules(reduction), satred.profile(reduction), satred.matrix(reduction)),
        *(satred.discernibility_function(reduction), satred.information_tree(reduction)),
        *(satred.encode(reduction, tmp_path / "t.cnf"), satred.approximate(path), satred.contingency(path)),
        *(satred.DecisionContext(path), satred.compare(path, "johnson")),
    ):
        assert [note.as_dict() for note in result.notes] == expected
    relation = satred.Relation(path)
    for result in (
        satred.granules(path),
        satred.concepts(path),
        satred.lattice(path),
        relation.keys(),
        relation.dependencies(),
    ):
        assert set(satred.read(path).notes) <= set(result.notes)
        assert select_notes(result, "decision") == []


@pytest.mark.parametrize(
    "query",
    [
        lambda reduction: reduction.minimum(),
        lambda reduction: reduction.core,
        lambda reduction: reduction.reducts(),
        lambda reduction: satred.heuristic("johnson", reduction),
    ],
)
def test_warning_is_issued_once_at_the_callers_line(query):
    with warnings.catch_warnings(record=True, action="always") as recorded_warnings:
        reduction = satred.reduce(create_salary_frame())
        query(reduction)
        reduction.count()
    (warning,) = recorded_warnings
    assert warning.category is satred.TrivialReductWarning and "salary" in str(warning.message)
    assert (warning.filename, warning.lineno) == (__file__, query.__code__.co_firstlineno)


def test_study_warns_once_and_the_command_never(cli, write_table):
    with warnings.catch_warnings(record=True, action="always") as recorded_warnings:
        satred.compare({"pay": create_salary_frame()}, "johnson")
        summaries = [cli(command, write_table(SALARIES)).err for command in ("minimum", "compare")]
    assert [(str(warning.message)[:4], warning.filename) for warning in recorded_warnings] == [
        ("pay:", __file__)
    ]
    assert [summary.count("all values differ in salary") for summary in summaries] == [1, 1]


@pytest.mark.parametrize("convert", [int, "name {}".format])
@pytest.mark.parametrize("duplicate_count, expected", [(1, "98%"), (5, "90%"), (6, None)])
def test_nearly_unique_column(convert, duplicate_count, expected):
    values = [*range(100 - duplicate_count), *range(duplicate_count)]
    frame = pd.DataFrame({"a": [0, 1] * 50, "key": [*map(convert, values)], "d": [0, 0, 1, 1] * 25})
    notes = select_notes(satred.reduce(frame), "identifier")
    assert [(note.columns, expected in note) for note in notes] == ([(("key",), True)] if expected else [])


def test_zoo_animal_is_an_identifier(data):
    (note,) = select_notes(satred.reduce(next(data.rglob("zoo.arff"))), "identifier")
    assert note.columns == ("animal",)


@pytest.mark.parametrize(
    "options, expected",
    [
        ({}, True),
        ({"criterion": "dominance-lower"}, False),
        ({"criterion": "dominance-lower", "nominal": "salary"}, True),
        ({"forbid": "salary"}, False),
        ({"radius": {"salary": 100}}, False),
        ({"bins": "width:2"}, False),
        ({"object": 1}, True),
        ({"require": "grade"}, True),
    ],
)
def test_identifier_note_follows_the_options(options, expected, write_table):
    notes = select_notes(satred.reduce(write_table(SALARIES), **options), "identifier")
    assert bool(notes) == expected and not any("is a reduct" in note for note in notes)


def test_check_under_dominance_makes_no_false_statement(cli, write_table):
    result = cli("check", write_table(SALARIES), "salary", "--criterion", "dominance-lower")
    assert result.status == 1 and "values differ" not in result.err and "trivial" not in result.err


def test_wildcard_does_not_count_as_a_distinct_value(write_table):
    path = write_table(SALARIES.replace("682", "?"))
    assert not select_notes(satred.reduce(path), "identifier")
    assert select_notes(satred.reduce(path, missing="value"), "identifier")


def test_orders_are_noted_under_dominance_only(write_table):
    path = write_table("price,size,colour,d\n1,s,red,0\n2,l,red,1\n2,s,blue,1\n")
    table = satred.read(path, prefer_lower="price", order="size=s,l", nominal="colour")
    assert select_notes(satred.reduce(table, "dominance-lower"), "order") == [
        "higher is better in d",
        "lower is better in price",
        "values are only equal or unequal in colour",
        "size, from worst to best: s, l",
    ]
    assert not select_notes(satred.reduce(table), "order")


def test_marker_counts_exclude_dropped_rows(write_table):
    rows = [f"{index},{index % 2}" for index in range(5000)] + ["?,0", "?,1", "NA,1", "NA,"]
    (note,) = select_notes(satred.reduce(write_table("\n".join(["a,d", *rows]))), "missing")
    assert note == "3 missing cells (as wildcards: 2 '?', 1 'NA')"


def test_verify_shows_the_notes_of_the_certified_answer(cli, write_table, tmp_path):
    path, certificate = write_table(PATIENTS), tmp_path / "t.cert"
    expected = cli("all", path, "--bins", "cuts:30", "--certificate", certificate, "--json").json["notes"]
    result = cli("verify", path, certificate, "--json")
    assert result.json["notes"] == expected and "age is cut at 30" in result.err
    assert [note.as_dict() for note in satred.verify(path, certificate).notes] == expected


def test_unused_decision_is_noted():
    reduction = satred.reduce(satred.example("cars-rated"), "indiscernibility")
    assert select_notes(reduction, "decision") == ["no decision (Evaluation is left out)"]


def test_summary_truncates_what_json_lists(cli, write_table):
    rows = [[f"c{index}" for index in range(21)], *([str(value)] * 21 for value in (1, 2, 3, 1))]
    arguments = "count", write_table("\n".join(map(",".join, rows))), "--bins", "width:2"
    result = cli(*arguments, "--json")
    assert result.err.count("is cut at") == 16 and "4 more notes of kind bins" in result.err
    assert json.dumps(result.json["notes"]).count("is cut at") == 20
