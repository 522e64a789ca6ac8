import json
import xml.etree.ElementTree as ET
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import satred
from satred.theory.fca import closures, hasse, layered_layout
from tests.conftest import ROOT
from tests.definitions import theory
from tests.tables import make_table
from tests.theory.samples import FLAGS, generate_rows, parse_attributes, parse_concept, parse_objects

KINDS = ["classical", "oe", "ae"]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize(
    ("name", "kind", "count"),
    [("three-way", "oe", 11), ("three-way", "ae", 11), ("sars", "classical", 7), ("sars", "oe", 12)],
)
def test_concept_counts_match_published_examples(cli, name, kind, count):
    output = cli("concepts", "--example", name, "--kind", kind, "--json").json
    assert (len(output["concepts"]), output["count"], output["complete"]) == (count, count, True)
    expected = [concept._asdict() for concept in satred.concepts(satred.example(name), kind)]
    assert output["concepts"] == json.loads(json.dumps(expected))
    text = cli("concepts", "--example", name, "--kind", kind).out
    assert text.splitlines() == [*map(repr, satred.concepts(satred.example(name), kind))]


@pytest.mark.parametrize("kind", KINDS)
@given(rows=generate_rows(FLAGS, 6, 5, min_columns=0))
def test_lattices_match_definition(kind, rows):
    lattice, expected = satred.lattice(make_table(rows), kind), theory.list_concepts(rows, kind)
    concepts = [*map(parse_concept, lattice.concepts)]
    assert len(concepts) == len(expected)
    assert set(concepts) == expected
    covers = [(concepts[child], concepts[parent]) for child, parent in lattice.covers]
    assert len(covers) == len(set(covers))
    assert set(covers) == theory.list_covers(expected)
    assert {concepts[index] for index in lattice.join_irreducible} == theory.find_irreducible(
        expected, theory.is_subconcept
    )
    meet_irreducible = theory.find_irreducible(
        expected, lambda first, second: theory.is_subconcept(second, first)
    )
    assert {concepts[index] for index in lattice.meet_irreducible} == meet_irreducible


@pytest.mark.parametrize(("row_count", "column_count"), [(150, 70), (70, 150), (128, 128), (5, 200)])
def test_multiword_contexts_with_small_batches(monkeypatch, row_count, column_count):
    monkeypatch.setattr(closures, "_WORDS_PER_BATCH", 100)
    rows = (np.random.default_rng(row_count).random((row_count, column_count)) < 0.03).astype(int).tolist()
    extents = {frozenset(range(row_count))}
    for attribute in range(column_count):
        column = theory.compute_extent(rows, [attribute])
        extents |= {extent & column for extent in extents}
    lattice = satred.lattice(make_table(rows))
    concepts = [*map(parse_concept, lattice.concepts)]
    assert len(concepts) == len(extents)
    assert set(concepts) == {(extent, theory.compute_intent(rows, extent)) for extent in extents}
    assert {(concepts[child], concepts[parent]) for child, parent in lattice.covers} == theory.list_covers(
        concepts
    )


@given(rows=generate_rows(FLAGS), data=st.data())
def test_derivation_operators_match_definitions(rows, data):
    context = satred.Context(make_table(rows))
    xs, ys = (data.draw(st.sets(st.sampled_from(context.objects))) for _ in range(2))
    a, b = (data.draw(st.sets(st.sampled_from(context.attributes))) for _ in range(2))
    had, lacked = (theory.compute_intent(rows, parse_objects(xs), value) for value in (1, 0))
    having, lacking = (theory.compute_extent(rows, parse_attributes(a), value) for value in (1, 0))
    assert parse_attributes(context.intent(xs)) == had
    assert parse_objects(context.extent(a)) == having
    assert [*map(parse_attributes, context.oe_intent(xs))] == [had, lacked]
    assert [*map(parse_objects, context.ae_extent(a))] == [having, lacking]
    assert parse_objects(context.oe_extent(a, b)) == having & theory.compute_extent(
        rows, parse_attributes(b), 0
    )
    assert parse_attributes(context.ae_intent(xs, ys)) == had & theory.compute_intent(
        rows, parse_objects(ys), 0
    )


@pytest.mark.parametrize(("limit", "complete"), [(0, False), (6, False), (7, True)])
def test_limit_marks_output_as_partial(cli, limit, complete):
    command_result = cli("concepts", "--example", "sars", "--limit", limit, "--covers", "--json")
    assert (command_result.status, len(command_result.json["concepts"]), command_result.json["complete"]) == (
        0,
        limit,
        complete,
    )
    assert (command_result.json["covers"] is not None) == complete
    assert ("PARTIAL" in command_result.err) != complete


def test_timeout_output_is_valid_json(cli, tmp_path):
    path = tmp_path / "dense.csv"
    np.savetxt(path, 1 - np.eye(40, dtype=int), "%d", ",")
    # Compile the kernels first, so that compilation does not consume the time limit.
    assert cli("concepts", path, "--no-header", "--count", "--limit", 10).status == 0
    command_result = cli("concepts", path, "--no-header", "--count", "--json", "--time-limit", 0.3)
    assert (command_result.status, command_result.json["complete"]) == (3, False)
    assert "more than 400 concepts" in cli("concepts", path, "--no-header", "--draw", tmp_path / "a.svg").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--example", "cars"], "--scale"),
        (["--example", "sars", "--attributes", "Fevre"], "did you mean 'Fever'"),
        (["--example", "sars", "--limit", "-1"], "non-negative integer"),
        (["--example", "sars", "--draw", "lattice.jpg"], ".svg or .dot"),
        (["--example", "sars", "--beside", "Fever"], "--draw"),
    ],
)
def test_invalid_input_is_rejected(cli, arguments, message):
    command_result = cli("concepts", *arguments)
    assert (command_result.status, command_result.out) == (2, "")
    assert message in command_result.err


def test_beside_draws_second_panel_and_marks_lost_concepts(cli, tmp_path):
    for extension in ("svg", "dot"):
        path = tmp_path / f"lattice.{extension}"
        assert (
            cli(
                "concepts", "--example", "three-way", "--kind", "oe", "--draw", path, "--beside", "c,e"
            ).status
            == 0
        )
    circles = list(ET.parse(tmp_path / "lattice.svg").iter(SVG + "circle"))
    assert len(circles) == 11 + 10
    assert [element[0].text for element in circles if element.get("fill") == "white"] == [
        "({1, 2, 4}, ({a, b}, {}))"
    ]
    assert (tmp_path / "lattice.dot").read_text().count(" -> ") == 17 + 16


@pytest.mark.parametrize("kind", KINDS)
@given(rows=generate_rows(FLAGS, 5, 4, min_columns=0))
def test_diagram_preserves_order_without_label_overlap(kind, rows):
    lattice = satred.lattice(make_table(rows), kind)
    root = ET.fromstring(hasse.render_svg(lattice))
    points = [(float(element.get("cx")), float(element.get("cy"))) for element in root.iter(SVG + "circle")]
    assert len(set(points)) == len(lattice)
    assert all(points[child][1] > points[parent][1] for child, parent in lattice.covers)
    assert len(list(root.iter(SVG + "path"))) == len(lattice.covers)
    labels = [
        [float(element.get(key)) for key in ("x", "y", "width", "height")]
        for element in [*root.iter(SVG + "rect")][1:]
    ]
    for (x, y, w, h), (x2, y2, w2, h2) in combinations(labels, 2):
        assert x + w <= x2 or x2 + w2 <= x or y + h <= y2 or y2 + h2 <= y
    names = [
        name for element in [*root.iter(SVG + "text")][2:] for name in element.text.replace(",", " ").split()
    ]
    assert len(names) == len(rows) * (1 + (kind == "ae")) + len(rows[0]) * (1 + (kind == "oe"))


@pytest.mark.parametrize("seed", range(5))
def test_edges_do_not_intersect_nodes(seed):
    lattice = satred.lattice(make_table(np.random.default_rng(seed).integers(0, 2, (9, 7)).tolist()))
    layout = layered_layout.compute_layout(
        [layered_layout.Box(66, 12, 12)] * len(lattice), lattice.covers.tolist()
    )
    distances = [
        abs(np.interp(y, [point[1] for point in edge], [point[0] for point in edge]) - x)
        for edge in layout.edges
        for x, y in layout.nodes
        if edge[0][1] < y < edge[-1][1]
    ]
    assert min(distances) >= 12


def test_documentation_diagram_matches_output():
    full_lattice, reduced_lattice = (
        satred.lattice(satred.example("sars"), "oe", attributes=names)
        for names in (None, ["Fever", "Headache"])
    )
    assert (ROOT / "docs" / "sars.svg").read_text("utf-8") == hasse.render_svg(full_lattice, reduced_lattice)


def test_covers_json_output(cli):
    output = cli("concepts", "--example", "sars", "--covers", "--json").json
    extents = ["".join(concept["extent"]) for concept in output["concepts"]]
    covers = {f"{extents[child]}<{extents[parent]}" for child, parent in output["covers"]}
    assert covers == {"12<1234", "14<1234", "3<1234", "1<12", "1<14", "2<12", "<1", "<2", "<3"}
    assert {extents[index] for index in output["join_irreducible"]} == {"14", "1", "2", "3"}
    assert {extents[index] for index in output["meet_irreducible"]} == {"12", "14", "2", "3"}


def test_svg_dot_and_json_escape_names(cli, tmp_path):
    path = tmp_path / "odd.csv"
    path.write_text('id,<b>&,"say ""\\N""","two\nlines"\nx,1,0,1\ny,0,1,1\n')
    lattice = satred.lattice(path)
    assert "<b>&" in [element.text for element in ET.fromstring(hasse.render_svg(lattice)).iter(SVG + "text")]
    assert r'"say \"\\N\"\n[y]"' in hasse.render_dot(lattice)
    assert len(cli("concepts", path).out.splitlines()) == 4
    assert cli("concepts", path, "--json").json["concepts"][0]["intent"] == [lattice.context.attributes[2]]


@pytest.mark.parametrize(("name", "count"), [("bob-ross", 3463), ("mushroom", 238_710)])
def test_published_counts(cli, data, name, count):
    assert cli("concepts", data / "contexts" / f"{name}.cxt", "--count").out == f"{count}\n"
