"""Data frames, HTML displays and inline figures."""

from decimal import Decimal
from html.parser import HTMLParser

import matplotlib.image
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import satred
from satred.formatting.display import Displayable
from tests.tables import generate_edges, make_hypergraph

MARKUP = "<script>&lt;"
CELLS = {
    "id": [f"{MARKUP}{row}" for row in range(4)],
    MARKUP: [0, 0, 1, 1],
    "b": [0, 1, 0, 1],
    "c": [0, 1, 0, 1],
}
FRAME = pd.DataFrame(CELLS | {"d": [MARKUP, "y", "y", MARKUP]})
CONTEXT = pd.DataFrame(CELLS)
RESULT_BUILDERS = {
    "table": lambda reduction: reduction.source,
    "reducts": lambda reduction: reduction.reducts(),
    "minimum": lambda reduction: reduction.minimum(all=True),
    "coverage": lambda reduction: reduction.coverage(),
    "relevance": lambda reduction: reduction.relevance(),
    "check": lambda reduction: reduction.check([MARKUP, "b"]),
    "profile": satred.profile,
    "estimated profile": lambda reduction: satred.profile(reduction, estimate=True),
    "heuristic": lambda reduction: satred.heuristic("deletion", reduction),
    "rules": satred.decision_rules,
    "classification": lambda _: satred.classify(FRAME, FRAME),
    "matrix": satred.matrix,
    "function": satred.discernibility_function,
    "tree": satred.information_tree,
    "approximations": lambda _: satred.approximate(FRAME),
    "approximation": lambda _: satred.approximate(FRAME)[0],
    "bireducts": satred.bireducts,
    "granules": lambda _: satred.granules(FRAME),
    "contingency": lambda _: satred.contingency(FRAME),
    "concepts": lambda _: satred.concepts(CONTEXT, "oe"),
    "lattice": lambda _: satred.lattice(CONTEXT),
    "granular": lambda _: satred.DecisionContext(CONTEXT, decision="c").granular_rules(),
    "fused": lambda _: satred.DecisionContext(CONTEXT, decision="c").fused_rules(),
    "keys": lambda _: satred.Relation(FRAME, ignore="id").keys(),
    "dependencies": lambda _: satred.Relation(FRAME, ignore="id").dependencies(),
    "study": lambda _: satred.compare({MARKUP: FRAME}, ["deletion"]),
}


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("kind", RESULT_BUILDERS)
def test_display_escapes_names_and_leaves_the_frame_complete(kind):
    result = RESULT_BUILDERS[kind](satred.reduce(FRAME))
    page = Page(result._repr_html_())
    assert "table" in page.tags and "script" not in page.tags and MARKUP in page.text
    frame = result.to_frame()
    assert len(frame) == len(RESULT_BUILDERS[kind](satred.reduce(FRAME)).to_frame()) > 0
    assert "PARTIAL" not in frame.attrs["summary"]


def test_frames_hold_typed_values():
    reduction = satred.reduce(FRAME)
    assert reduction.count().to_frame().to_dict("list") == {"size": [2], "count": [2]}
    assert set(reduction.reducts().to_frame()["reduct"]) == {(MARKUP, "b"), (MARKUP, "c")}
    assert reduction.minimum([1, 0.5, 2], top=2).to_frame().values.tolist() == [
        [(MARKUP, "b"), 2, Decimal("1.5"), True],
        [(MARKUP, "c"), 2, Decimal(3), False],
    ]
    assert reduction.source.to_frame().equals(FRAME)
    assert satred.read([[1, None], [2, "p"]]).to_frame()["a2"].isna().tolist() == [True, False]


def test_partial_results_say_so():
    count = satred.reduce(FRAME).count(time_limit=0)
    assert list(count.to_frame()) == ["size", "at_least"] and "PARTIAL" in count._repr_html_()
    assert "PARTIAL" in satred.reduce(FRAME).reducts(limit=1).to_frame().attrs["summary"]
    listing = satred.reduce(FRAME).reducts(time_limit=0)
    assert "PARTIAL" in listing._repr_html_()
    with pytest.raises(satred.TimeLimitError):
        listing.to_frame()


def test_displaying_a_long_listing_loses_no_reduct():
    reduction = satred.reduce(make_hypergraph(16, generate_edges(0, 16, 20)))
    listing = reduction.reducts(engine="sat")
    assert Page(listing._repr_html_()).tags.count("tr") == 21 and not listing.complete
    assert sorted(listing) == sorted(reduction.reducts(engine="sat"))
    with pytest.raises(satred.SatredError, match="has been iterated"):
        listing.to_frame()


def test_every_exported_result_type_is_displayable():
    names = [
        "Check",
        "Count",
        "Curve",
        "Encoding",
        "Listing",
        "Minimum",
        "Relevance",
        "Selection",
        "Study",
        "Table",
        "Verdict",
    ]
    assert all(issubclass(getattr(satred, name), Displayable) for name in names)


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_select_keeps_the_frame_type_the_row_names_and_the_decision(make_frame):
    frame = make_frame(FRAME.to_dict("list"))
    reduction = satred.reduce(frame)
    assert reduction.select(frame, ["c", MARKUP]).equals(make_frame(FRAME.drop(columns="b").to_dict("list")))
    assert reduction.select(make_frame({"b": [1], "c": [2]}), "c").equals(make_frame({"c": [2]}))
    with pytest.raises(satred.InputError, match="no column 'c'"):
        reduction.select(make_frame({"b": [1]}), "c")


def test_select_matches_labels_that_are_not_strings():
    frame = pd.DataFrame([[0, 0, 0], [0, 1, 1]], index=[5, 7])
    reduction = satred.reduce(frame)
    assert reduction.select(frame, reduction.minimum().reduct).equals(frame[[1, 2]])


def test_figures_and_diagrams_display_without_a_path(tmp_path):
    assert satred.plot_coverage(satred.reduce(FRAME).coverage())._repr_png_().startswith(b"\x89PNG")
    lattice = satred.lattice(CONTEXT)
    page = Page(satred.draw(lattice)._repr_html_())
    assert page.tags.count("circle") == len(lattice) and "script" not in page.tags and MARKUP in page.text
    satred.draw(lattice, tmp_path / "lattice.pdf")
    assert (tmp_path / "lattice.pdf").read_bytes().startswith(b"%PDF")
    satred.draw(lattice, tmp_path / "lattice.png")
    assert 0.01 < (matplotlib.image.imread(tmp_path / "lattice.png")[..., 0] < 0.9).mean() < 0.5
