import os
import re
import select
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import satred

ORDERED = satred.example("ordered")


def test_task_accepts_names_indices_and_masks():
    task = satred.Task(satred.reduce(ORDERED))
    representations = [
        ["a", "c"],
        {"c", "a"},
        (0, 2),
        np.array([2, 0]),
        np.arange(5) % 2 + np.arange(5) // 4 == 0,
    ]
    assert {task.parse_subset(representation) for representation in representations} == {0b101}
    assert task.preserves("abc"[index] for index in range(3)) and not task.preserves("a")
    assert task.X.shape == (10, 5) and len(set(task.y)) == 4
    assert set(task.clauses) == {frozenset("a"), frozenset("be"), frozenset("cd")}


@pytest.mark.parametrize(
    "invalid_subset",
    [None, 3, 1.5, b"a", {"a": 1}, ["z"], [5], [-1], [0.0], ["a", 1], [True], [1, 0, 1, 0, 0], [[0]]],
)
def test_invalid_subset_is_rejected(invalid_subset):
    with pytest.raises(satred.InputError):
        satred.Task(satred.reduce(ORDERED)).parse_subset(invalid_subset)


def test_plugin_failures_do_not_abort_study(tmp_path, capfd):
    def fail_by_seed(task):
        print("plugin output")
        if task.seed == 0:
            raise ValueError("invalid seed")
        if task.seed == 1:
            return iter(lambda: "a", None)
        if task.seed == 2:
            raise SystemExit(4)
        if task.seed == 3:
            os._exit(7)
        if task.seed == 5:
            (tmp_path / "pid").write_text(str(os.getpid()))
            time.sleep(600)
        return ["a", "b", "c", "d"]

    study = satred.compare(ORDERED, "johnson", plugins=fail_by_seed, seeds=7, time_limit=1.5)
    johnson, *rows = study.results
    assert johnson.gap == 0 and [row.status for row in rows] == ["failed"] * 4 + ["ok"] + ["failed"] * 2
    assert (rows[4].gap, rows[4].minimal, rows[4].shorter) == (1, False, 4)
    expected_errors = [
        "ValueError: invalid seed",
        "longer",
        "SystemExit",
        "status 7",
        "",
        "within 1.5 s",
        "seed 5",
    ]
    for expected_error, row in zip(expected_errors, rows, strict=True):
        assert expected_error in (row.error or "")
    assert "plugin output" not in capfd.readouterr().out
    if os.name == "posix":
        with pytest.raises(ProcessLookupError):
            os.kill(int((tmp_path / "pid").read_text()), 0)


def test_global_generators_are_seeded():
    study = satred.compare(ORDERED, [], plugins=lambda task: np.random.permutation(5)[:3], seeds=[1, 2])
    expected = [
        {"abcde"[index] for index in np.random.RandomState(seed).permutation(5)[:3]} for seed in (1, 2)
    ]
    assert [set(row.attributes) for row in study.results] == expected


def test_edited_plugin_dependency_invalidates_journal(tmp_path, monkeypatch):
    monkeypatch.setattr("satred.study.report.write_report", lambda *_: None)
    (tmp_path / "plugin.py").write_text(
        "from choice import NAMES\ndef select_names(task):\n    return NAMES\n"
    )
    for names in (["a"], ["a", "b"]):
        (tmp_path / "choice.py").write_text(f"NAMES = {names}")
        study = satred.compare(
            ORDERED, [], plugins=f"{tmp_path}/plugin.py:select_names", seeds=1, out=tmp_path / "out"
        )
        assert study.results[0].attributes == tuple(names)


def test_unimportable_plugin_exits_with_status_2(cli):
    result = cli("compare", "--example", "ordered", "--plugin", "no_such_module:f")
    assert result.status == 2 and "No module named 'no_such_module'" in result.err


def test_tutorial_produces_documented_latex(cli, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "compare.md").read_text(encoding="utf-8")
    code, command, latex = re.findall(r"```\w*\n(.*?)```", page.partition("## Tutorial")[2], re.DOTALL)[:3]
    assert len(code.splitlines()) <= 10
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(code)
    result = cli(*shlex.split(command.replace("\\\n", ""))[1:])
    assert result.status == 0, result.err
    assert latex in Path("study/tables.tex").read_text(encoding="utf-8")


@pytest.mark.skipif(os.name != "posix", reason="requires process groups and FIFOs")
def test_child_process_of_crashed_plugin_is_killed(tmp_path):
    fifo_path = tmp_path / "fifo"
    os.mkfifo(fifo_path)

    def spawn_child_and_crash(task):
        with open(fifo_path, "w") as fifo:
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(30)"], stdout=fifo)
        os._exit(7)

    with open(os.open(fifo_path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        (run,) = satred.compare(ORDERED, [], plugins=spawn_child_and_crash, seeds=1).results
        assert "status 7" in run.error
        # The FIFO becomes readable, at end of file, only when its last writer has exited.
        assert select.select([reader], [], [], 10)[0] == [reader]
