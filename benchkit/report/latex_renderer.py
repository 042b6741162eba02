"""Rendering a table as LaTeX for the booktabs package."""

import re

from benchkit.report.document import Table
from benchkit.report.text import ConcordanceLink, Name, Strong, Text, flatten_text

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or a preceding \\ parses them as arguments
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",  # an active character in German documents
        "†": r"\dag{}",
    }
)
_MAX_ROWS_PER_FLOAT = 40
_PREAMBLE = r"""% Needs \usepackage{booktabs}. With graphicx, a table that is too wide shrinks to fit.
\providecommand{\resizebox}[3]{#3}
"""


def render_latex(table: Table) -> str:
    """Return a float for ``\\input`` with the label ``tab:NAME``. A long table is split into several floats."""
    content = table.content
    alignment = "l" * content.text_columns + "r" * (len(content.header) - content.text_columns)
    header, *rows = (" & ".join(map(_render_inline, row)) + r" \\" for row in (content.header, *content.rows))
    caption = rf"\caption{{{_render_inline(table.caption)}}}\label{{tab:{table.name}}}"
    lines = []
    for start in range(0, len(rows), _MAX_ROWS_PER_FLOAT):
        lines += [
            r"\begin{table}",
            r"\centering\small",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows[start : start + _MAX_ROWS_PER_FLOAT],
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\caption{{Table~\ref{{tab:{table.name}}}, continued.}}" if start else caption,
            r"\end{table}",
        ]
    return _PREAMBLE + "\n".join(lines) + "\n"


def _render_inline(text: Text) -> str:
    return "".join(map(_render_span, flatten_text(text)))


def _render_span(span: str | Strong | ConcordanceLink) -> str:
    match span:
        case Strong():
            return rf"\textbf{{{_render_inline(span.text)}}}"
        case ConcordanceLink():
            return _render_inline(span.text)
    escaped = re.sub(r"[\s\x00-\x1f\x7f]+", " ", span).translate(_ESCAPES)
    without_ligatures = re.sub(r"([-,])(?=\1)", r"\1{}", escaped)  # "--" and ",," are ligatures
    return (
        rf"\texttt{{{without_ligatures}}}".replace("'", r"\textquotesingle{}")
        if isinstance(span, Name)
        else without_ligatures
    )
