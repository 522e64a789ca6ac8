"""Escaping of users' text for one-line output, CSV, Markdown, LaTeX and spreadsheets."""

import re
import unicodedata
from functools import cache

lazy from pylatexenc.latexencode import unicode_to_latex

# A lone sign and a signed number are not formulas. Leading apostrophes match, so escaping is reversible.
_FORMULA = re.compile(r"'*+\s*+(?![-+][0-9.,]++(?:[eE][-+]?[0-9]++)?%?\Z)[-=+@].", re.DOTALL)
# Inline markup, plus the characters that start autolinks, mentions and emoji codes on GitHub.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.")
# pylatexenc leaves these to be read as arguments of `\\` or as other glyphs, or sets them in math mode.
_LATEX_OVERRIDES = {character: "{" + character + "}" for character in "[]*"} | {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "†": r"\textsuperscript{\dag}",
}
# The characters whose pylatexenc encoding compiles with pdfLaTeX and no package.
_PORTABLE_CHARACTERS = (
    r" -~¡-ňŊ-žǄ-ǔȘ-țẞ"
    "ΆΈ-ΊΌΎΏΑ-ΡΣ-ϋόύώϑϕϖϱϵ"
    "‐‒-‖‘-‚“-„†-•…‰′-‴‹›⁰ⁱ⁴-₎€℃℉ℏℓ№™"  # noqa: RUF001
    "←-↙↦⇌⇐-⇕∀∂∃∆-∍∏-∓∗-∞∠∣∥∧-∫∼≃≅≈≠-≢≤≥≪≫≺-≽⊂-⊇⊕-⊙⊢-⊥⋅⌈-⌋△○⟨⟩"  # noqa: RUF001
)
_CYRILLIC_CHARACTERS = r"\u0400-\u045f"
_LATEX_TOKEN = re.compile(
    f"(?P<portable>[{_PORTABLE_CHARACTERS}])|(?P<cyrillic>[{_CYRILLIC_CHARACTERS}]+)"
    f"|[^{_PORTABLE_CHARACTERS}{_CYRILLIC_CHARACTERS}]+"
)
# LaTeX's default font encoding, OT1, lacks these commands.
_T1_COMMAND = re.compile(r"\\(k|DH|dh|DJ|dj|NG|ng|TH|th|guil\w+|quote\w+base)\b")


def flatten_to_line(text: str) -> str:
    """Replace each line break or other non-printable character with a space."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def escape_csv(text: str) -> str:
    """Quote `text` if it is empty or contains a comma, a quote or a line break."""
    if text and not any(character in text for character in ',"\r\n'):
        return text
    return '"' + text.replace('"', '""') + '"'


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", flatten_to_line(text))


def escape_latex(text: str) -> str:
    """Escape `text` so that it compiles with pdfLaTeX, XeLaTeX and LuaLaTeX, without packages."""
    escaped = _LATEX_TOKEN.sub(_encode_latex_token, unicodedata.normalize("NFC", flatten_to_line(text)))
    # Empty groups prevent the ligatures of repeated dashes, quotes and commas.
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)


def _encode_latex_token(token: re.Match[str]) -> str:
    if token["portable"]:
        return _encode_latex_character(token[0])
    # Unicode engines define \Umathchar, and Cyrillic font encodings define \cyra.
    condition = r"\ifdefined\Umathchar"
    if token["cyrillic"]:
        condition = rf"\ifnum0{condition}1\fi\ifdefined\cyra1\fi>0"
    code_points = " ".join(f"U+{ord(character):04X}" for character in token[0])
    return rf"{{{condition} {token[0]}\else\texttt{{{code_points}}}\fi}}"


@cache
def _encode_latex_character(character: str) -> str:
    encoded: str = _LATEX_OVERRIDES.get(character) or unicode_to_latex(
        character, replacement_latex_protection="braces-after-macro", unknown_char_warning=False
    )
    return rf"{{\fontencoding{{T1}}\selectfont{encoded}}}" if _T1_COMMAND.match(encoded) else encoded


def escape_formula(text: str) -> str:
    """Prepend an apostrophe if a spreadsheet would evaluate `text`. `unescape_formula` is the inverse."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
