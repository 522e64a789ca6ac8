"""Other solvers reproduce satred's results from the exported files alone."""

import csv
import json
import random
import re
import shutil
import subprocess
from decimal import Decimal

import highspy
import pytest
from pysat.examples.hitman import Hitman
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF

import satred
from satred.data.examples import EXAMPLES
from tests.conftest import ROOT
from tests.definitions.reducts import find_minimal_transversals
from tests.tables import make_hypergraph, to_index_sets

MONOTONE_EXAMPLES = [name for name in EXAMPLES if name != "matrix-misleads"]
ENCODINGS_DIRECTORY = ROOT / "encodings"
SUFFIXES = [".cnf", ".wcnf", ".lp", ".mps", ".dat"]


def read_variable_map(path):
    if path.suffix == ".dat":
        with open(f"{path}.names.csv", encoding="utf-8", newline="") as file:
            return {int(row["variable"]): row["attribute"] for row in csv.DictReader(file)}
    lines = path.read_text(encoding="utf-8").splitlines()
    matches = (re.fullmatch(r"[c\\*] variable x?(\d+) (.*)", line) for line in lines)
    return {int(match[1]): json.loads(match[2]) for match in matches if match}


def decode_solutions(solutions, path):
    names = read_variable_map(path)
    return {
        frozenset(names[int(variable)] for variable in solution if int(variable) in names)
        for solution in solutions
    }


def solve_exported_model(path):
    """The optimal cost, and the attribute names of an optimal solution."""
    if path.suffix == ".wcnf":
        with RC2(WCNF(from_file=str(path))) as solver:
            selected, cost = [literal for literal in solver.compute() if literal > 0], solver.cost
        scale = re.search(r"^c weights are the costs times (\d+)", path.read_text("utf-8"), re.MULTILINE)
        cost /= int(scale[1]) if scale else 1
    else:
        solver = highspy.Highs()
        solver.silent()
        assert solver.readModel(str(path)) == highspy.HighsStatus.kOk
        model = solver.getLp()
        assert set(model.integrality_) == {highspy.HighsVarType.kInteger} and set(model.col_upper_) == {1}
        solver.run()
        assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
        values = zip(model.col_names_, solver.getSolution().col_value, strict=True)
        selected, cost = [name[1:] for name, value in values if value > 0.5], solver.getObjectiveValue()
    (names,) = decode_solutions([selected], path)
    return pytest.approx(cost), names


@pytest.mark.parametrize("name", MONOTONE_EXAMPLES)
def test_solvers_agree_on_the_examples(cli, tmp_path, name):
    reducts = set(map(frozenset, cli("all", "--example", name, "--json").json["reducts"]))
    cnf, wcnf, lp, mps, dat = paths = [tmp_path / f"out{suffix}" for suffix in SUFFIXES]
    for path in paths:
        command_result = cli("encode", "--example", name, "-o", path, "--json")
        assert command_result.status == 0, command_result.err
        assert command_result.json["variables"] == {
            str(variable): attribute for variable, attribute in read_variable_map(path).items()
        }
    with Hitman(CNF(from_file=str(cnf)).clauses, htype="lbx") as hitman:
        assert decode_solutions(hitman.enumerate(), cnf) == reducts
    for path in (cnf, dat):
        assert decode_solutions(cli("all", path, "--json").json["reducts"], path) == reducts
    for path in (wcnf, lp, mps):
        cost, selected = solve_exported_model(path)
        assert selected in reducts and len(selected) == cost == min(map(len, reducts))


@pytest.mark.parametrize("suffix", [".wcnf", ".lp", ".mps"])
def test_costs_and_fees_are_the_objective(tmp_path, suffix):
    rng, path = random.Random(0), tmp_path / f"out{suffix}"
    for _ in range(15):
        edges = [rng.sample(range(7), rng.randint(1, 3)) for _ in range(rng.randint(0, 6))]
        attribute_costs = {str(a): Decimal(rng.choice(["0", "0.25", "1", "3.1", "2E+1"])) for a in range(7)}
        groups = rng.choice([{}, {"lab": satred.Group(Decimal("2.5"), ("1", "2", "5"))}])

        def compute_cost(names, attribute_costs=attribute_costs, groups=groups):
            fees = sum(group.fee for group in groups.values() if set(group.members) & set(names))
            return float(sum(attribute_costs[name] for name in names) + fees)

        satred.encode(satred.reduce(make_hypergraph(7, edges)), path, satred.Costs(attribute_costs, groups))
        optimal_cost, selected = solve_exported_model(path)
        assert all(to_index_sets([selected]).pop() & set(edge) for edge in edges)
        assert (
            optimal_cost
            == compute_cost(selected)
            == min(compute_cost([*map(str, reduct)]) for reduct in find_minimal_transversals(7, edges))
        )


@pytest.mark.parametrize("suffix", [".wcnf", ".lp", ".mps"])
def test_long_clauses_keep_lines_short(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    satred.encode(satred.reduce(make_hypergraph(300, [range(200), range(199, 300)])), path)
    assert solve_exported_model(path) == (1, {"199"})
    assert suffix == ".wcnf" or max(map(len, path.read_text().splitlines())) < 255


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_attribute_names_round_trip(cli, tmp_path, suffix):
    names = ["a,b", 'say "no"', "two\nlines", "цена 名", "x1 >= 0\\", "a\u2028End", "c\x85p cnf"]
    source, path = tmp_path / "in.csv", tmp_path / f"out{suffix}"
    with source.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([names, *([int(a == row) for a in range(7)] for row in range(-1, 7))])
    assert cli("encode", source, "--no-decision", "-o", path).status == 0
    assert read_variable_map(path) == dict(enumerate(names, 1))
    if suffix in (".cnf", ".dat"):
        assert decode_solutions(satred.reduce(path).reducts(), path) == {frozenset(names)}
    else:
        assert solve_exported_model(path) == (7, set(names))


def test_no_clauses_read_back_as_the_empty_reduct(cli, tmp_path):
    path = tmp_path / "out.cnf"
    cli("encode", "--example", "languages", "--criterion", "positive-region", "-o", path)
    assert cli("all", path, "--json").json["reducts"] == [[]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--example cars -o out.txt", "must end in one of .cnf, .wcnf"),
        ("--example cars -o nowhere/out.cnf", "its directory does not exist"),
        ("--example cars -o out.cnf --costs costs.lp", "cannot hold costs"),
        ("--example cars -o out.wcnf --costs costs.lp", "too many digits"),
        ("--example cars -o costs.lp --costs costs.lp", "is an input"),
        ("edges.dat -o edges.dat", "is an input"),
        ("--example languages --criterion positive-region -o out.dat", "use .cnf"),
        ("--example matrix-misleads -o out.lp", "sat and ilp engines .* strong-distribution-matrix can be"),
    ],
)
def test_errors_leave_the_output_directory_unchanged(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    files = {"edges.dat": "1 2\n", "costs.lp": "Price,1e-20\nMileage,1\nSize,1\nMax-Speed,1\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    command_result = cli("encode", *arguments.split())
    assert command_result.status == 2 and re.search(message, command_result.err)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_problem_without_a_reduct_is_not_written(tmp_path):
    with pytest.raises(satred.NoReductError):
        satred.encode(satred.reduce(make_hypergraph(2, [[0], []])), tmp_path / "out.lp")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("constraint", ["--require b", "--forbid c", "--tolerate 10%", "--object x3"])
def test_constraints_are_exported(cli, tmp_path, constraint):
    source, path = ["--example", "ordered"], tmp_path / "out.cnf"
    unconstrained, expected = (
        cli("all", *source, *extra_arguments, "--json").json["reducts"]
        for extra_arguments in ([], constraint.split())
    )
    assert cli("encode", *source, *constraint.split(), "-o", path).status == 0
    actual = decode_solutions(satred.reduce(path).reducts(), path)
    assert actual == set(map(frozenset, expected)) != set(map(frozenset, unconstrained))
    assert f"with {constraint.split()[0][2:]}" in path.read_text()


@pytest.mark.parametrize(
    "page",
    sorted({path.with_suffix(".md") for path in ENCODINGS_DIRECTORY.iterdir() if path.suffix != ".md"}),
    ids=lambda page: page.stem,
)
def test_committed_example_files_match_the_command_output(cli, tmp_path, page):
    """A page with example files gives the command that writes its .cnf, and also its .lp."""
    (command,) = re.findall(
        rf"^satred (encode .*) -o encodings/{page.stem}\.cnf$", page.read_text("utf-8"), re.M
    )
    for name in (f"{page.stem}.cnf", f"{page.stem}.lp"):
        assert cli(*command.split(), "-o", tmp_path / name).status == 0
        assert (tmp_path / name).read_text() == (ENCODINGS_DIRECTORY / name).read_text()


def test_wcnf_marks_hard_clauses_with_h(tmp_path):
    path = tmp_path / "out.wcnf"
    costs = satred.Costs({"0": 2, "1": 3}, {"lab": satred.Group(Decimal(5), ("1",))})
    satred.encode(satred.reduce(make_hypergraph(2, [[0, 1]])), path, costs)
    lines = [line for line in path.read_text().splitlines() if not line.startswith("c ")]
    assert lines == ["h 1 2 0", "h -2 3 0", "2 -1 0", "3 -2 0", "5 -3 0"]


LONG_COSTS = ["0.3333333333333333", "1234567890123", "0.000001234567890123456789012345", "1.500000000000000"]


@pytest.mark.parametrize("cost", [*map(Decimal, LONG_COSTS)])
def test_long_costs_fit_fixed_mps_fields_exactly(tmp_path, cost):
    path = tmp_path / "out.mps"
    satred.encode(satred.reduce(make_hypergraph(1, [[0]])), path, [cost])
    fields = [line[24:] for line in path.read_text().splitlines() if line[14:22] == "cost    "]
    assert max(map(len, fields)) <= 12
    assert sum(map(Decimal, fields)) == cost
    assert solve_exported_model(path) == (float(cost), {"0"})


@pytest.mark.skipif(not shutil.which("glpsol"), reason="needs GLPK")
@pytest.mark.parametrize(("suffix", "option"), [(".lp", "--lp"), (".mps", "--mps"), (".mps", "--freemps")])
@pytest.mark.parametrize(
    ("vertex_count", "edges", "costs", "expected"),
    [
        (2, [], None, 0),
        (0, [], None, 0),
        (2, [[0]], [0, 0], 0),
        (3, [[0, 1], [2]], [Decimal("1234567890.125"), Decimal("1234567890.25"), 1], 1234567891.125),
    ],
)
def test_glpk_solves_degenerate_models(tmp_path, suffix, option, vertex_count, edges, costs, expected):
    path, solution_path = tmp_path / f"out{suffix}", tmp_path / "solution.txt"
    satred.encode(satred.reduce(make_hypergraph(vertex_count, edges)), path, costs)
    subprocess.run(["glpsol", option, path, "-w", solution_path], check=True, timeout=60)
    status, objective = re.search(r"^s mip \d+ \d+ (\w) (\S+)", solution_path.read_text(), re.M).groups()
    assert (status, float(objective)) == ("o", expected)


def test_lp_without_clauses_has_a_constraint(cli, tmp_path):
    source, path = tmp_path / "no-clauses.csv", tmp_path / "out.lp"
    source.write_text("a,b,d\n1,2,p\n2,3,p\n")
    assert cli("encode", source, "-o", path).status == 0
    assert "Subject To\n x1 >= 0\nBinaries" in path.read_text()
    assert solve_exported_model(path) == (0, set())


def test_names_file_escapes_formulas(cli, tmp_path):
    source, path = tmp_path / "formula.csv", tmp_path / "out.dat"
    source.write_text("=1+1,@b,c,d\n0,0,0,x\n1,1,1,y\n")
    assert cli("encode", source, "-o", path, "--json").json["variables"]["1"] == "=1+1"
    assert read_variable_map(path) == {1: "'=1+1", 2: "'@b", 3: "c"}
