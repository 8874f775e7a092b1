"""A result as one self-contained HTML page."""

import base64
import json
from collections.abc import Iterable, Mapping
from html import escape

import limbwood
from limbwood.inference.result import Result
from limbwood.report.summary import caution, headline, intervals

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { padding: 0.2rem 1.5rem 0.2rem 0; text-align: left; border-bottom: 1px solid #ddd }
figure { margin: 2rem 0 } img { max-width: 100% } pre, li { white-space: pre-wrap }
.caution { background: #b00020; color: white; font-weight: bold; padding: 1rem }
"""


def page(result: Result, images: Mapping[str, bytes]) -> str:
    """The HTML, given each figure's PNG by its caption."""
    parts = ["<h1>Retrieval report</h1>"]
    if why := caution(result):
        parts += [f'<p class="caution">{escape(line)}</p>' for line in why.splitlines()]
    parts.append(_table(headline(result).items()))
    if result.warnings:
        items = "".join(f"<li>{escape(text)}</li>" for text in result.warnings)
        parts.append(f"<h2>Warnings</h2><ul>{items}</ul>")
    rows = [(name, m, f"+{plus} −{minus}") for name, (m, plus, minus) in intervals(result).items()]
    parts += ["<h2>Parameters</h2>", _table(rows, ("Name", "Median", "68% interval"))]
    for caption, png in images.items():
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        parts.append(
            f'<figure><img src="{source}" alt="{escape(caption)}">'
            f"<figcaption>{escape(caption)}</figcaption></figure>"
        )
    for title, record in (("Diagnostics", result.diagnostics), ("Inputs", result.inputs)):
        text = escape(json.dumps(record, indent=2, ensure_ascii=False))
        parts.append(f"<details><summary>{title}</summary><pre>{text}</pre></details>")
    parts.append(f"<p>Seed {result.seed}. Page made by limbwood {limbwood.__version__}.</p>")
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>Retrieval report</title><style>{_STYLE}</style>"
    )
    body = "\n".join(parts)
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def _table(rows: Iterable[Iterable[str]], header: Iterable[str] = ()) -> str:
    def line(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    lines = [line(header, "th")] if header else []
    return "\n".join(["<table>", *lines, *(line(row, "td") for row in rows), "</table>"])
