import inspect
import os
from pathlib import Path

import pytest

import satred
from satred.certificates import claims, proving
from satred.certificates.required_clauses import SUPPORTED_CRITERIA
from satred.certificates.schema import RecordedOptions
from satred.data.limits import Limit
from satred.reduction.reduction import Reduction

pytestmark = pytest.mark.usefixtures("version_1_files")


def read_files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.fixture
def assert_files_unchanged(version_1_files):
    """Assert that the test creates and changes no file."""
    Path("costs.csv").write_text("fever,1\ncough,2\nage,3\nrash,4\nache,5\ntired,6\n")
    initial_files = read_files()
    yield
    assert read_files() == initial_files


@pytest.fixture
def forbid_search(monkeypatch):
    monkeypatch.setattr(Reduction, "build_table_problem", lambda *_: pytest.fail("the search started"))


@pytest.mark.parametrize(
    ("arguments", "statement"),
    [
        ("all", "6 reducts, and there is no other"),
        ("all --limit 7 --engine search", "6 reducts, and there is no other"),
        ("minimum --engine ilp", "is a reduct of size 3, and none is smaller"),
        ("minimum --all", "6 reducts of size 3, and every other is larger"),
        ("minimum --costs costs.csv", "{fever, age, rash} is a reduct of cost 8, and none is cheaper"),
        (
            "minimum --costs costs.csv --top 3",
            "3 reducts of up to cost 10, and no other is cheaper than that",
        ),
    ],
)
def test_printed_reducts_equal_certified_reducts(arguments, statement, cli):
    Path("costs.csv").write_text("fever,1\ncough,2\nage,3\nrash,4\nache,5\ntired,6\n")
    certify_result = cli(*arguments.split(), "patients.csv", "--certificate", "new.cert", "--json")
    assert certify_result.status == 0 and certify_result.json["certificate"] == "new.cert"
    verify_result = cli("verify", "patients.csv", "new.cert", "--json")
    assert (
        verify_result.status == 0
        and verify_result.json["holds"]
        and statement in verify_result.json["statement"]
    )
    assert verify_result.json["reducts"] == certify_result.json["reducts"]
    assert (verify_result.json["decision"], verify_result.json["rows"]) == (["illness"], [9, 9])


def test_empty_result_is_certified(cli):
    assert cli("all", "patients.csv", "--max-size", 2, "--certificate", "new.cert").status == 0
    verify_result = cli("verify", "patients.csv", "new.cert")
    assert verify_result.status == 0 and verify_result.out.startswith(
        "verified: there is no reduct of size at most 2,"
    )


@pytest.mark.parametrize("name", ["cars", "cars-rated", "decision-context", "languages", "ordered"])
def test_bundled_examples_are_certified(name, cli):
    assert cli("all", "--example", name, "--certificate", "new.cert").status == 0
    assert cli("verify", "--example", name, "new.cert").status == 0
    assert cli("verify", "--example", "students", "new.cert").status == 1


def test_schema_has_every_read_option():
    assert set(RecordedOptions.__struct_fields__) == set(inspect.signature(satred.read).parameters) - {
        "source",
        "y",
    }


@pytest.mark.parametrize(
    "options",
    [
        "--missing value --case keep --no-id",
        "--missing-marks= --format csv --delimiter , --decimal . --encoding cp1250 --skip-lines 0",
        "--no-decision --id id --ignore a*",
        "--scale --criterion weak-neighbourhood",
        "--criterion dominance-upper --order fever=none,mild,high --prefer-lower age --ignore illness "
        "--nominal cough --order rash=no,yes --order ache=no,yes --order tired=no,yes",
    ],
)
def test_verify_applies_recorded_read_options(options, cli):
    certify_result = cli("all", "patients.csv", *options.split(), "--certificate", "new.cert", "--json")
    verify_result = cli("verify", "patients.csv", "new.cert", "--json")
    assert verify_result.status == 0 and verify_result.json["reducts"] == certify_result.json["reducts"]


def test_verify_reads_table_from_standard_input(spawn):
    table, directory = Path("patients.csv").read_bytes(), Path.cwd()
    process = spawn("verify", "-", directory / "all.cert", stdin=-1)
    assert process.communicate(table, timeout=120)[0].startswith(b"verified: 6 reducts")
    assert process.returncode == 0


@pytest.mark.usefixtures("assert_files_unchanged", "forbid_search")
@pytest.mark.parametrize("criterion", sorted({*satred.CRITERIA} - {*SUPPORTED_CRITERIA}))
def test_unsupported_criteria_are_rejected_before_search(criterion, cli):
    beta = ["--beta", "0.9"] if "beta" in satred.CRITERIA[criterion].parameter_names else []
    command_result = cli("all", "patients.csv", "--criterion", criterion, *beta, "--certificate", "new.cert")
    assert (command_result.status, command_result.out) == (2, "")
    assert f"do not support the criterion '{criterion}'" in command_result.err


@pytest.mark.usefixtures("assert_files_unchanged", "forbid_search")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("all --tolerate 0.1 --certificate new.cert", "does not support --tolerate"),
        ("minimum --object p1 --certificate new.cert", "does not support --object"),
        ("all --max-size -1 --certificate new.cert", "--max-size must be a non-negative integer"),
        ("all --certificate patients.csv", "is an input and will not be overwritten"),
        ("all --certificate ./patients.csv", "is an input and will not be overwritten"),
        ("minimum --costs costs.csv --certificate costs.csv", "is an input and will not be overwritten"),
        ("minimum -o new.csv --certificate ./new.csv", "name the same file"),
        ("all --certificate absent/new.cert", "its directory does not exist"),
        ("all --certificate .", "cannot write ."),
        ("all --certificate -", "standard output holds the answer"),
        ("all --certificate=", "needs the name of a file"),
    ],
)
def test_invalid_arguments_are_rejected_before_search(arguments, message, cli):
    command_result = cli(*arguments.split(), "patients.csv")
    assert (command_result.status, command_result.out) == (2, "") and message in command_result.err


@pytest.mark.usefixtures("forbid_search")
def test_symlink_to_input_is_not_overwritten(cli):
    os.symlink("patients.csv", "link.cert")
    assert "is an input" in cli("all", "patients.csv", "--certificate", "link.cert").err


@pytest.mark.usefixtures("assert_files_unchanged", "forbid_search")
@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("patients.csv", {}, "is an input"),
        ("costs.csv", {"minimum": True, "costs": "costs.csv"}, "is an input"),
        ("new.cert", {"top": 2}, "require `minimum=True`"),
        ("new.cert", {"minimum": True, "max_size": 2}, "require `minimum=True`"),
        ("new.cert", {"criterion": "distribution"}, "do not support"),
    ],
)
def test_certify_rejects_invalid_arguments(name, options, message):
    with pytest.raises(satred.InputError, match=message):
        satred.certify("patients.csv", name, **options)


@pytest.mark.usefixtures("assert_files_unchanged", "forbid_search")
def test_source_file_of_table_is_not_overwritten():
    with pytest.raises(satred.InputError, match="is an input"):
        satred.certify(satred.read("patients.csv"), "patients.csv")


@pytest.mark.usefixtures("assert_files_unchanged")
@pytest.mark.parametrize("arguments", ["all --limit 2", "minimum --all --limit 2"])
def test_partial_result_writes_no_certificate(arguments, cli):
    command_result = cli(*arguments.split(), "patients.csv", "--certificate", "all.cert", "--json")
    assert (
        command_result.status,
        len(command_result.json["reducts"]),
        command_result.json["certificate"],
    ) == (0, 2, None)
    assert "no certificate was written: the answer is partial" in command_result.err


@pytest.mark.usefixtures("assert_files_unchanged")
def test_timeout_writes_no_certificate(cli):
    for command in ("all", "minimum"):
        assert cli(command, "patients.csv", "--certificate", "new.cert", "--time-limit", 0).status == 3
        with pytest.raises(satred.TimeLimitError):
            satred.certify("patients.csv", "new.cert", minimum=command == "minimum", time_limit=0)
    assert cli("verify", "patients.csv", "all.cert", "--time-limit", 0)[:2] == (3, "")


@pytest.mark.usefixtures("assert_files_unchanged")
def test_interrupted_proof_still_prints_reducts(cli, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(proving.Prover, "_is_satisfiable", raise_interrupt)
    command_result = cli("all", "patients.csv", "--certificate", "all.cert", "--json")
    assert (command_result.status, command_result.json["count"], command_result.json["certificate"]) == (
        130,
        6,
        None,
    )
    assert "the proof was interrupted" in command_result.err


@pytest.mark.usefixtures("assert_files_unchanged")
def test_reducts_over_certificate_limit_are_printed(cli, monkeypatch):
    monkeypatch.setattr(claims, "SETS", Limit(5, "reducts"))
    command_result = cli("all", "patients.csv", "--certificate", "new.cert")
    assert (command_result.status, command_result.out.count("\n")) == (
        2,
        6,
    ) and "over the limit of 5 reducts" in command_result.err


@pytest.mark.usefixtures("assert_files_unchanged")
@pytest.mark.parametrize(
    "corrupt_reducts",
    [lambda reducts: reducts[1:], lambda reducts: [*reducts, [1, 2, 3, 4]], lambda reducts: [[1], *reducts]],
    ids=["dropped", "not minimal", "not preserving"],
)
def test_incorrect_result_never_verifies(corrupt_reducts, cli, monkeypatch, tmp_path_factory):
    write, path = proving.Prover.write, tmp_path_factory.mktemp("out") / "new.cert"

    def write_corrupted(prover, file):
        prover.reducts = corrupt_reducts(prover.reducts)
        write(prover, file)

    monkeypatch.setattr(proving.Prover, "write", write_corrupted)
    certify_result = cli("all", "patients.csv", "--certificate", path)
    if path.exists():
        assert satred.verify("patients.csv", path).part == "reduct"
    else:
        assert certify_result.status == 2 and "the answer is wrong" in certify_result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("all.cert", "give DATA or --example NAME"),
        ("patients.csv all.cert --example cars", "give DATA or --example NAME"),
        ("- -", "only one of DATA and FILE"),
        ("absent.csv all.cert", "cannot read absent.csv"),
        ("all.cert patients.csv", "patients.csv is not a satred certificate"),
    ],
)
def test_verify_rejects_invalid_arguments(arguments, message, cli):
    command_result = cli("verify", *arguments.split())
    assert command_result.status == 2 and message in command_result.err


def test_an_empty_edge_is_certified_as_no_reduct(cli):
    Path("empty.cnf").write_text("p cnf 2 2\n1 2 0\n0\n")
    assert cli("all", "empty.cnf", "--certificate", "new.cert").status == 1
    assert (
        satred.verify("empty.cnf", "new.cert").format_lines()[0]
        == "verified: there is no reduct, under hitting-set"
    )
    Path("empty.cnf").write_text("p cnf 2 2\n1 2 0\n1 0\n")
    assert satred.verify("empty.cnf", "new.cert").part == "table"


def test_frame_and_file_have_equal_fingerprints():
    frame = pytest.importorskip("pandas").read_csv("patients.csv")
    assert len(satred.certify(frame, "new.cert", decision="illness")) == 6
    assert satred.verify(frame, "new.cert") and satred.verify("patients.csv", "new.cert")
