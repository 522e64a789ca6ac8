import csv
import hashlib
import json
from html.parser import HTMLParser

import pytest

import satred
from satred.formatting.captioned_table import CaptionedTable
from satred.formatting.text_table import TextTable
from satred.study import figures
from satred.study.csv_tables import format_csv

SPECIAL_NAME = "=1+<script>$\\x{&%_|*"


class PageParser(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    source = directory / "t.csv"
    source.write_text(f'"{SPECIAL_NAME}",b,c,d\n0,0,0,n\n1,0,1,y\n0,1,1,y\n0,1,1,y\n')
    study = satred.compare(
        {SPECIAL_NAME: source, "../up": satred.example("ordered")}, seeds=2, out=directory / "out"
    )
    return study, source, directory / "out"


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_csv_files_match_study(report):
    study, _, output_directory = report
    rows = read_csv(output_directory / "results.csv")
    assert [int(row["size"]) for row in rows] == [row.size for row in study.results]
    assert {row["dataset"] for row in rows} == {"'" + SPECIAL_NAME, "../up"}
    assert [(row["length"], row["reducts"]) for row in read_csv(output_directory / "lengths.csv")] == [
        ("1", "1"),
        ("2", "1"),
        ("3", "4"),
    ]
    frequencies = {
        row["attribute"]: row["reducts"]
        for row in read_csv(output_directory / "frequencies.csv")
        if row["dataset"] == "../up"
    }
    assert frequencies == {"a": "4", "b": "2", "c": "2", "d": "2", "e": "2"}


def test_html_is_self_contained_and_escapes_names(report):
    page = PageParser((report[2] / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags and SPECIAL_NAME in page.texts
    assert len(page.links) == 6 and all(link.startswith("data:image/svg+xml") for link in page.links)


def test_manifest_lists_hashes_versions_and_files(report):
    _, source, output_directory = report
    record = json.loads((output_directory / "study.json").read_text())
    assert record["inputs"][0]["file_sha256"] == hashlib.sha256(source.read_bytes()).hexdigest()
    assert record["seeds"] == [0, 1] and {"python", "numpy", "scipy"} <= set(record["versions"])
    file_names = {path.relative_to(output_directory).as_posix() for path in output_directory.rglob("*.*")}
    assert file_names == {*record["files"], "study.json", "progress.jsonl"}


def test_figures_plot_study_values(report):
    study = report[0]
    rows = [row for row in study.results if row.dataset == SPECIAL_NAME]
    length_axes, run_axes = figures.plot_lengths(study.datasets[0], rows).axes
    assert [(bar.get_center()[0], bar.get_height()) for bar in length_axes.patches] == [(1, 1), (2, 1)]
    points = {
        tuple(point) for collection in run_axes.collections for point in collection.get_offsets().tolist()
    }
    assert points == {(row.size, study.heuristics.index(row.heuristic)) for row in rows}
    (axes,) = figures.plot_frequencies(study.datasets[0]).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == [SPECIAL_NAME, "b", "c"]
    assert [bar.get_width() for bar in axes.patches] == [50, 50, 50]


def test_cells_are_escaped_in_every_format():
    table = CaptionedTable("T", TextTable(["name"], [["[a]_b & 5% $x$ \\y --\n<i>|"]]))
    assert (
        r"{[}a{]}\_b \& 5\% \$x\$ \textbackslash{}y -{}- \textless{}i\textgreater{}\textbar{} \\"
        in table.format_latex()
    )
    assert r"| \[a\]\_b \& 5% \$x\$ \\y -- \<i\>\| |" in table.format_markdown()
    assert r"[a]_b &amp; 5% $x$ \y -- &lt;i&gt;|" in table.format_html()
    assert format_csv(["x"], [["@a"], [("-b", "c,d")], [-1]]).split() == ["x", "'@a", '"\'-b,""c,d"""', "-1"]


def test_text_table_aligns_wide_characters_and_parses_no_numbers():
    table = TextTable(["名前", "n"], [["007", "1e3"], [" a\x1b", "1,000.50"]], 1)
    assert table.format_text().split("\n") == ["名前         n", "007        1e3", " a    1,000.50"]


def test_unrelated_files_are_not_overwritten(tmp_path):
    (tmp_path / "results.csv").write_text("user")
    with pytest.raises(satred.InputError, match="not from a study"):
        satred.compare(satred.example("ordered"), out=tmp_path)
    assert (tmp_path / "results.csv").read_text() == "user"


def test_stale_figures_are_deleted_and_user_files_retained(tmp_path):
    satred.compare(satred.example("ordered"), "johnson", out=tmp_path)
    (tmp_path / "figures" / "user.pdf").write_text("user")
    satred.compare(satred.example("cars"), "johnson", out=tmp_path)
    assert {path.stem for path in tmp_path.glob("figures/*")} == {
        "gaps",
        "lengths-cars",
        "frequency-cars",
        "user",
    }
