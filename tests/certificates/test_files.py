"""The file format: version 1 compatibility, corrupted files, and names with special characters."""

import gzip
import json
import random
import re
from pathlib import Path

import pytest

import satred
from satred.data.io import text

pytestmark = pytest.mark.usefixtures("version_1_files")

REDUCTS = [
    "fever age rash",
    "fever rash ache",
    "fever rash tired",
    "fever age tired",
    "age rash ache",
    "age ache tired",
]


def replace_in_file(old, new, name="all.cert"):
    content = Path(name).read_text()
    assert content.count(old) == 1
    Path(name).write_text(content.replace(old, new))


def edit_claim(name, changes):
    version_line, claim, body = Path(name).read_text().split("\n", 2)
    claim = {key: value for key, value in (json.loads(claim) | changes).items() if value is not ...}
    Path(name).write_text("\n".join([version_line, json.dumps(claim), body]))


def get_verify_error(cli, name="all.cert"):
    command_result = cli("verify", "patients.csv", name)
    assert (command_result.status, command_result.out, command_result.err.count("\n")) == (2, "", 1), (
        command_result
    )
    return command_result.err


def test_version_1_certificates_verify():
    """The files in version-1 must never be regenerated."""
    all_verdict, minimum_verdict = (
        satred.verify("patients.csv", name) for name in ("all.cert", "cheapest.cert")
    )
    assert all_verdict and [*map(" ".join, all_verdict.reducts)] == REDUCTS
    assert all_verdict.claim == "6 reducts, and there is no other, under generalized-decision"
    assert minimum_verdict and minimum_verdict.claim.startswith(
        "{fever, age, ache, tired} is a reduct of cost 4.75, and none is"
    )


@pytest.mark.parametrize(
    ("old", "new", "part", "fault"),
    [
        ("1 4 6 0\n", "", "proof", "does not show that no reduct is missing"),
        ("reducts\n", "reducts\n1 2 3 4 0\n", "reduct", "it preserves without cough"),
        (
            "reducts\n",
            "reducts\n1 3 0\n",
            "reduct",
            "{fever, age} is not a reduct: it has none of {rash, tired}",
        ),
        ("reducts\n", "reducts\n0\n", "reduct", "{} is not a reduct"),
        ("reducts\n", "reducts\n1 4 6 0\n", "reduct", "is listed twice"),
        ("1 4 6 0\n", "1 2 6 0\n", "reduct", "{fever, cough, tired} is not a reduct"),
        ("4 9 4 6 0", "4 9 4 0", "clause", "the clause {rash} does not follow from rows 4 and 9"),
        ("4 9 4 6 0", "4 8 4 6 0", "clause", "rows 4 and 8"),
        ("4 9 4 6 0", "4 999999999 4 6 0", "clause", "rows 4 and 999999999"),
        ("4 9 4 6 0\n", "", "proof", "does not follow by unit propagation"),
        ("proof\n5 6 0\n", "proof\n2 0\n", "proof", "step 1 does not follow"),
        ("proof\n5 6 0\n", "proof\n7 0\n", "proof", "step 1 has a variable that the formula lacks"),
        ("6 0\n1 0\n0\nend", "6 0\nend", "proof", "it ends without a contradiction"),
        ("5 6 0\n6 0\n1 0\n0\nend", "0\nend", "proof", "step 1 does not follow"),
    ],
)
def test_edited_body_fails_verification(old, new, part, fault, cli):
    replace_in_file(old, new)
    command_result = cli("verify", "patients.csv", "all.cert", "--json")
    assert (command_result.status, command_result.json["holds"], command_result.json["part"]) == (
        1,
        False,
        part,
    )
    assert fault in command_result.json["fault"]
    assert cli("verify", "patients.csv", "all.cert").out.startswith(
        f"NOT verified: {command_result.json['fault']}\n"
    )


PRICES = {"fever": "1.5", "cough": "2", "age": "0", "rash": "3", "ache": "1", "tired": "2.25"}


@pytest.mark.parametrize(
    ("name", "changes", "part"),
    [
        ("all.cert", {"max_size": 2}, "reduct"),
        ("all.cert", {"claim": "minimum"}, "reduct"),
        ("all.cert", {"forbid": ["age"]}, "reduct"),
        ("all.cert", {"require": ["age"]}, "reduct"),
        ("all.cert", {"radius": {"age": "99"}}, "clause"),
        ("all.cert", {"criterion": "indiscernibility"}, "table"),
        ("all.cert", {"criterion": "hitting-set"}, "table"),
        ("all.cert", {"attributes": ["cough", "fever", "age", "rash", "ache", "tired"]}, "table"),
        ("all.cert", {"read": {"no_decision": True}}, "table"),
        ("all.cert", {"read": {"missing_marks": ["?", "cold"]}}, "table"),
        ("cheapest.cert", {"require": ["cough"]}, "reduct"),
        ("cheapest.cert", {"cuts": ...}, "clause"),
        ("cheapest.cert", {"costs": PRICES | {"tired": "99"}}, "proof"),
        ("cheapest.cert", {"costs": ..., "groups": ...}, "proof"),
        ("cheapest.cert", {"claim": "all", "costs": ..., "groups": ...}, "proof"),
    ],
)
def test_edited_claim_fails_verification(name, changes, part):
    edit_claim(name, changes)
    assert satred.verify("patients.csv", name).part == part


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fingerprint": ...}, "line 2: the claim is malformed: Object missing required field 'fingerprint'"),
        ({"tolerate": "0.1"}, "unknown field 'tolerate'"),
        ({"claim": ["all"]}, "at '$.claim'"),
        ({"max_size": -1}, "at '$.max_size'"),
        ({"max_size": None}, "at '$.max_size'"),
        ({"\ud800": 1}, "the claim is malformed"),
        ({"a\nb": 1}, "unknown field"),
        ({"claim": "top", "costs": PRICES, "groups": {"g": {"fee": "1"}}}, "required field 'members'"),
        ({"max_size": True}, "at '$.max_size'"),
        ({"read": {"y": "age"}}, "at '$.read'"),
        ({"read": {"encoding": "utf\0-8"}}, "at '$.read'"),
        ({"criterion": "lattice"}, "do not support the criterion 'lattice'"),
        ({"criterion": "granular", "radius": {"age": "1"}}, "'radius' conflicts with the rest"),
        ({"costs": PRICES}, "'costs' conflicts with the rest"),
        ({"claim": "top", "max_size": 3}, "'max_size' conflicts with the rest"),
        ({"claim": "top", "costs": PRICES | {"age": "-1"}}, "the cost of 'age' is negative"),
        ({"claim": "top", "costs": PRICES | {"age": "NaN"}}, "not a finite number"),
        ({"claim": "top", "costs": {"age": "1"}}, "there is no cost for 'fever'"),
        ({"require": ["height"]}, "'height' is not an attribute"),
        ({"radius": {"age": "-1"}}, "cannot be negative"),
        ({"attributes": [*map(str, range(10_001))]}, "over the limit of 10,000 attributes"),
    ],
)
def test_malformed_claim_is_rejected(changes, message, cli):
    edit_claim("all.cert", changes)
    assert message in get_verify_error(cli)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("certificate 1", "certificate 3", "format version 3, and this satred reads up to 2; upgrade satred"),
        ("satred certificate 1", "p cnf 1 1", "is not a satred certificate"),
        ('{"claim"', '{"claim": "top", "claim"', "line 2: the claim is corrupt"),
        ('{"claim"', "[" * 100_000, "line 2: the claim is corrupt"),
        ('{"claim"', '{"max_size": ' + "9" * 5000 + ', "claim"', "line 2: the claim is corrupt"),
        ("reducts\n", "1 0\nreducts\n", "line 3: numbers are outside"),
        ("1 4 6 0\n", "1 4 6\n", "line 6: corrupt or truncated"),
        ("1 4 6 0\n", "1 4 0 6 0\n", "line 6: corrupt or truncated"),
        ("1 4 6 0\n", "1 4 4294967302 0\n", "line 6: corrupt or truncated"),
        ("1 4 6 0\n", "d 1 4 6 0\n", "line 6: corrupt or truncated"),
        ("1 4 6 0\n", "1 4 7 0\n", "reduct 3 lacks a number, or has one out of range"),
        ("1 4 6 0\n", "-1 4 6 0\n", "reduct 3 lacks a number, or has one out of range"),
        ("1 4 6 0\n", "1 4 4 6 0\n", "reduct 3 does not list its attributes once each"),
        ("4 9 4 6 0", "4 0", "clause 4 lacks a number"),
        ("clauses\n", "proof\n", "expected numbers that end in 0, or 'clauses', not 'proof'"),
        ("end\n", "end\nend\n", "nothing after 'end'"),
        ("end\n", "end\n1 0\n", "numbers are outside"),
    ],
    ids=lambda value: value[:20],
)
def test_malformed_file_is_rejected(old, new, message, cli):
    replace_in_file(old, new)
    assert message in get_verify_error(cli)


def test_every_truncation_is_rejected():
    content = Path("cheapest.cert").read_text().rstrip()
    for length in range(len(content)):
        Path("cut.cert").write_text(content[:length])
        with pytest.raises(satred.InputError, match=r"truncated|not a satred certificate"):
            satred.verify("patients.csv", "cut.cert")


def test_non_certificate_files_are_rejected(cli):
    Path("binary").write_bytes(bytes(range(256)))
    assert "is not a satred certificate" in get_verify_error(cli, "patients.csv")
    assert "is not a satred certificate" in get_verify_error(cli, "binary")
    assert "cannot read absent.cert" in get_verify_error(cli, "absent.cert")


@pytest.mark.parametrize(
    "encode_content",
    [
        lambda content: content.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda content: content.encode("utf-16"),
        lambda content: content.rstrip().encode(),
        lambda content: ("\n" + content.replace("\n", " \n\n")).encode(),
        lambda content: gzip.compress(content.encode()),
    ],
    ids=["windows", "utf-16", "no last line end", "blank lines", "gzip"],
)
@pytest.mark.parametrize("block_size", [1, text._BLOCK_SIZE])
def test_reencoded_certificate_verifies(encode_content, block_size, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_SIZE", block_size)
    Path("all.cert").write_bytes(encode_content(Path("all.cert").read_text()))
    verdict = satred.verify(satred.read("patients.csv"), "all.cert")
    assert verdict and [*map(" ".join, verdict.reducts)] == REDUCTS


def test_reencoded_table_verifies():
    Path("other.txt").write_text(Path("patients.csv").read_text().replace(",", ";"), "utf-16", newline="\r\n")
    assert satred.verify("other.txt", "all.cert") and satred.verify("other.txt", "cheapest.cert")


def test_random_corruption_gives_verdict_or_input_error():
    generator, failed_parts = random.Random(0), set()
    tokens = re.findall(r'"[^"]*"|-?\w+|\W', Path("all.cert").read_text())
    replacements = [*tokens, "-1", "999999999", "d ", "null", "{}", "[]", '""', "\0", "1e999"]
    for _ in range(600):
        corrupted_tokens = tokens.copy()
        for _ in range(generator.randint(1, 2)):
            corrupted_tokens[generator.randrange(len(tokens))] = generator.choice(
                ["", generator.choice(replacements), str(generator.randrange(8))]
            )
        Path("damaged.cert").write_text("".join(corrupted_tokens))
        try:
            verdict = satred.verify("patients.csv", "damaged.cert")
        except satred.InputError:
            failed_parts.add("rejected")
        else:
            assert str(verdict) and (not verdict or sorted(map(" ".join, verdict.reducts)) == sorted(REDUCTS))
            failed_parts.add(verdict.part)
    assert failed_parts == {"rejected", None, "table", "clause", "reduct", "proof"}


def test_special_characters_in_names_round_trip(cli):
    names = ["a,b", 'say "x"', "two\nlines", "=1+1", "<b>", "温度", "end", "back\\slash", "\x1b[31m"]
    header = ",".join('"' + name.replace('"', '""') + '"' for name in [*names, "class"])
    rows = [[int(a == x) for a in range(len(names))] + [int(x < len(names))] for x in range(len(names) + 1)]
    Path("odd.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]), "utf-8")
    names = [column.name for column in satred.read("odd.csv").columns[:-1]]
    assert "温度" in names and "a,b" in names
    costs = satred.Costs(dict.fromkeys(names, 1), {'"\n': satred.Group(2, tuple(names[:3]))})
    settings = {"require": names[:3], "radius": {"=1+1": 0.5}, "bins": {"a,b": [0.5]}, "nominal": "<b>"}
    assert satred.certify("odd.csv", "odd.cert", minimum=True, costs=costs, **settings) == [tuple(names)]
    assert cli("verify", "odd.csv", "odd.cert", "--json").json["reducts"] == [names]
    output = cli("verify", "odd.csv", "odd.cert").out
    assert output.startswith("verified: {a,b, ") and "温度" in output and "\x1b" not in output
    assert all(line.startswith("  ") for line in output.splitlines()[1:])
