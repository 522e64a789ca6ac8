import shutil
import subprocess

import pytest

from satred.formatting.escaping import escape_latex

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")


def compile_latex(body, directory):
    document = f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}\n"
    (directory / "test.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "test.tex"]
    process = subprocess.run(command, cwd=directory, capture_output=True, errors="replace", timeout=120)
    assert process.returncode == 0, process.stdout[-1000:]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\N{GREEK SMALL LETTER ALPHA}≤5", r"\ensuremath{\alpha}\ensuremath{\leq}5"),
        ("Größe", r"Gr\"o\ss{}e"),
        ("e\N{COMBINING ACUTE ACCENT}", r"\'e"),
        ("ę", r"{\fontencoding{T1}\selectfont\k{e}}"),
        ("名前", r"{\ifdefined\Umathchar 名前\else\texttt{U+540D U+524D}\fi}"),
    ],
)
def test_non_ascii_text_is_encoded(text, expected):
    assert escape_latex(text) == expected


@needs_pdflatex
@pytest.mark.parametrize("options", [[], ["--function"], ["--tree"], ["--contingency"]])
def test_matrix_output_compiles(cli, tmp_path, options):
    source = tmp_path / "greek.csv"
    source.write_text("\N{GREEK SMALL LETTER ALPHA}≤5,Größe цена 名,d\n1,1,p\n2,1,q\n1,2,q\n", "utf-8")
    command_result = cli("matrix", source, "--latex", *options)
    assert command_result.status == 0
    compile_latex(command_result.out, tmp_path)


@needs_pdflatex
def test_every_character_compiles(tmp_path):
    code_points = [*range(0x3100), *range(0xFB00, 0xFB10), *range(0x1D400, 0x1D420), 0x1F600]
    lines = [rf"\mbox{{{escape_latex(chr(code_point) + 'x')}}}\par" for code_point in code_points]
    caption = rf"\begin{{table}}\caption{{{escape_latex('ę ж 名 ≤ † é')}}}\end{{table}}"
    compile_latex("\n".join([*lines, caption]), tmp_path)
