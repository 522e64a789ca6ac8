"""The files in version-1 were written by satred 0.1, and must never be regenerated."""

import codecs
import io
import json
import re
import sys
from pathlib import Path

import narwhals as nw
import openpyxl
import pytest

import satred
from satred.data.io import roles, text
from tests.certificates.frames import FRAMES

# TABLE.cert or TABLE.VARIANT.cert
CERTIFICATES = sorted(
    path.name
    for path in Path(__file__).with_name("version-1").glob("*.*.cert")
    if not path.name.startswith("frame.")
)

pytestmark = pytest.mark.usefixtures("version_1_files")


def get_table_name(certificate):
    return ".".join(certificate.split(".")[:2])


def change_last_row(path):
    if path.suffix == ".xlsx":
        workbook = openpyxl.load_workbook(path)
        workbook.active.append([cell.value for cell in workbook.active[workbook.active.max_row]])
        workbook.save(path)
    elif path.suffix == ".cex":
        path.write_bytes(path.read_bytes().replace(b"rain", b"snow"))
    else:
        lines = path.read_bytes().splitlines()
        path.write_bytes(b"\n".join([*lines, lines[-1], b""]))


@pytest.mark.parametrize("certificate", CERTIFICATES)
def test_version_1_verifies_until_the_table_changes(certificate, cli):
    table = get_table_name(certificate)
    command_result = cli("verify", table, certificate)
    assert command_result.status == 0, command_result
    change_last_row(Path(table))
    command_result = cli("verify", table, certificate, "--json")
    assert (command_result.status, command_result.json["part"]) == (1, "table")


@pytest.mark.parametrize("name", FRAMES)
def test_version_1_verifies_until_the_frame_changes(name):
    frame, certificate = FRAMES[name], f"frame.{name}.cert"
    assert satred.verify(frame, certificate)
    changed = frame[::-1] if isinstance(frame, list) else nw.from_native(frame)[[1, 2, 0]].to_native()
    assert satred.verify(changed, certificate).part == "table"


@pytest.mark.parametrize(
    ("certificate", "old", "new"),
    [
        ("na.csv.cert", "NA,", "AS,"),
        ("crosses.csv.cert", ",,well", "x,,well"),
        ("case.csv.cert", "y,green", "n,green"),
        ("percent.csv.cert", "11%", "10%"),
        ("column-u.csv.cert", "u,v", "w,v"),
        ("order.arff.dominance.cert", "{high,low,medium}", "{low,medium,high}"),
        ("nohead-letters.csv.cert", "a,x,p,k\n", "b,y,q,e\na,x,p,k\n"),
    ],
)
def test_migration_does_not_hide_an_edit(certificate, old, new):
    path = Path(get_table_name(certificate))
    path.write_text(path.read_text().replace(old, new))
    assert satred.verify(path, certificate).part == "table"


@pytest.mark.parametrize(
    ("certificate", "option"),
    [
        ("order.arff.dominance.cert", "--order declared"),
        ("na.csv.cert", "--missing-marks .*NA"),
        ("column-u.csv.cert", "--id u"),
        ("pandas-index.csv.cert", "--no-id"),
        ("crosses.csv.cert", "--text cough"),
        ("remarks.csv.cert", "--decision Remarks"),
        ("pace.hgr.cert", "--format csv"),
    ],
)
def test_the_verdict_states_a_migrated_reading(certificate, option, cli):
    verdict = satred.verify(get_table_name(certificate), certificate)
    assert re.search(option, verdict.claim) and "note: the claim is about the data as satred 0.1" in str(
        verdict
    )
    assert cli("verify", get_table_name(certificate), certificate, "--json").json["note"] == verdict.note


@pytest.mark.parametrize("certificate", ["order.arff.cert", "greek.csv.cert"])
def test_an_equivalent_reading_has_no_note(certificate):
    table = get_table_name(certificate)
    for source in (table, satred.read(table)):
        verdict = satred.verify(source, certificate)
        assert verdict and verdict.note is None and "read with" not in verdict.claim


def test_migration_reads_standard_input(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("na.csv").read_bytes())))
    command_result = cli("verify", "-", "na.csv.cert")
    assert command_result.status == 0 and "data: standard input" in command_result.out


def test_version_2_is_not_migrated():
    path = Path("crosses.csv.cert")
    path.write_text(path.read_text().replace("certificate 1", "certificate 2"))
    assert satred.verify("crosses.csv", path).part == "table"


def test_version_2_verifies_after_a_default_changes(monkeypatch):
    satred.certify("keys-id.csv", "new.cert")
    first_line, claim, _ = Path("new.cert").read_text().split("\n", 2)
    assert first_line == "satred certificate 2"
    resolved = json.loads(claim)["resolved"]
    assert (resolved["format"], codecs.lookup(resolved["encoding"]).name) == ("csv", "utf-8")
    assert (resolved["id"], resolved["decision"], resolved["missing_marks"]) == ("id", ["room"], [])
    assert satred.verify("keys-id.csv", "new.cert").note is None
    monkeypatch.setattr(roles, "is_row_names", lambda *_: False)
    verdict = satred.verify("keys-id.csv", "new.cert")
    assert verdict and "--id id" in verdict.claim and "current defaults" in verdict.note


def test_version_1_verifies_under_another_default_encoding(monkeypatch):
    decode = text.decode_text
    monkeypatch.setattr(
        text, "decode_text", lambda data, source, encoding: decode(data, source, encoding or "cp1250")
    )
    verdict = satred.verify("polish.csv", "polish.csv.cert")
    assert verdict and "--encoding cp1252" in verdict.claim and verdict.note
