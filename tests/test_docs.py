"""The manual, run as it is written: each page from top to bottom, in an empty directory.

A block whose fence names a file is saved under that name. `python` and `pycon` blocks are run, and so are
the commands of a `console` block, where `...` stands for any lines. `sh` blocks need the reader's own files.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import satred
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("encodings/*.md"))]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.M | re.S)


def get_page_name(page):
    return str(page.relative_to(ROOT))


def is_runnable(page):
    return {kind for kind, _, _ in BLOCK.findall(page.read_text("utf-8"))} & {"python", "pycon", "console"}


def get_expected_status(command, command_result):
    """The exit status that docs/commands.md gives for this output."""
    if command_result.err.startswith("satred:"):
        return 1 if "no reduct" in command_result.err else 2
    is_negative = re.search(
        r"is not a reduct|NOT VERIFIED|does not hold", command_result.out + command_result.err
    )
    return 1 if command in ("check", "verify") and is_negative else 0


def run_console(text, cli):
    for exchange in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.M)[1:]:
        command, *expected_lines = exchange.splitlines()
        program, *arguments = shlex.split(command)
        assert program == "satred"
        command_result = cli(*arguments)
        pattern = "".join(
            r"(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in expected_lines
        )
        pattern = re.sub(r"\d+\\\.\d\d\\ s", r"[\\d.]+ s", pattern)
        # The first command of a process may report a compilation.
        output = command_result.out + re.sub(r"(?m)^Compiling kernels.*\n", "", command_result.err)
        assert re.fullmatch(pattern, command_result.out) or re.fullmatch(pattern, output), (
            f"{command}\n{output}"
        )
        assert command_result.status == get_expected_status(arguments[0], command_result), command_result


@pytest.mark.parametrize("page", [*filter(is_runnable, PAGES)], ids=get_page_name)
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"satred": satred}
    for kind, file, text in BLOCK.findall(page.read_text("utf-8")):
        if file:
            Path(file).write_text(text, "utf-8")
        if kind == "python":
            exec(text, namespace)
        elif kind == "pycon":
            session = doctest.DocTestParser().get_doctest(text, namespace, page.name, None, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(session, clear_globs=False).failed
            namespace = session.globs
        elif kind == "console":
            run_console(text, cli)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_every_link_has_a_target(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in list_anchors(linked)
