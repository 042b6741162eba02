"""Generate ``api-reference.md`` from the docstrings of the public names: ``python docs/api_reference.py``."""

import ast
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import benchkit

PAGE_PATH = Path(__file__).with_name("api-reference.md")
INTRODUCTION = """# Python API reference

Every public name of `benchkit`. [The Python guide](scripting.md#python) has an overview and examples.
`python docs/api_reference.py` generates this page from the docstrings."""
SECTION_PATTERN = re.compile(r"^(Args|Attributes|Raises|Returns|Yields):\n((?:    .*\n?)+)", re.MULTILINE)
LINE_WIDTH = 116


def render_reference() -> str:
    names_by_title: dict[str, list[str]] = {"Functions": [], "Classes": [], "Constants and types": []}
    for name in dir(benchkit):
        value = getattr(benchkit, name)
        title = (
            "Functions" if inspect.isfunction(value) else "Classes" if inspect.isclass(value) else "Constants and types"
        )
        names_by_title[title].append(name)
    blocks = [INTRODUCTION]
    for title, names in names_by_title.items():
        blocks.append(f"**{title}:** " + ", ".join(f"[`{name}`](#{name.lower()}{_get_suffix(name)})" for name in names))
    for title, names in names_by_title.items():
        blocks.append(f"## {title}")
        for name in names:
            blocks.extend(_render_public_name(name))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _get_suffix(name: str) -> str:
    """Return the anchor suffix that distinguishes a class such as ``Run`` from the function ``run``."""
    return "-class" if inspect.isclass(getattr(benchkit, name)) else ""


def _render_public_name(name: str) -> Iterator[str]:
    value = getattr(benchkit, name)
    if inspect.isfunction(value):
        yield f"### `{name}`"
        signature = textwrap.fill(
            format_signature(name, value), LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False
        )
        yield f"```text\n{signature}\n```"
        yield render_docstring(value.__doc__ or "")
    elif inspect.isclass(value):
        yield f"### `{name}` (class)"
        bases = [f"`{base.__name__}`" for base in value.__bases__ if base.__name__ in {*dir(benchkit), "Exception"}]
        yield f"Subclass of {', '.join(bases)}." if bases else ""
        yield render_docstring(value.__doc__ or "")
        yield from _render_members(value)
    else:
        yield f"### `{name}`"
        module = sys.modules[benchkit._MODULE_BY_NAME[name]]  # type: ignore[attr-defined]
        yield render_docstring(_get_attribute_docstrings(ast.parse(inspect.getsource(module)).body)[name])


def _render_members(public_class: type) -> Iterator[str]:
    """Render the documented attributes, and the properties and methods that ``public_class`` itself defines."""
    [definition] = ast.parse(inspect.getsource(public_class)).body
    assert isinstance(definition, ast.ClassDef)
    statements = list(definition.body)
    methods = [statement for statement in statements if isinstance(statement, ast.FunctionDef)]
    for method in methods:
        if method.name == "__init__":
            statements.extend(method.body)
    items = [_render_item(name, text) for name, text in _get_attribute_docstrings(statements).items()]
    method_blocks = []
    for method in methods:
        docstring = ast.get_docstring(method) or ""
        if method.name.startswith("_") and not (method.name == "__init__" and docstring):
            continue
        if any(ast.unparse(decorator).endswith("property") for decorator in method.decorator_list):
            items.append(_render_item(method.name, docstring))
        else:
            signature = format_signature(method.name, getattr(public_class, method.name))
            method_blocks += [f"**`{public_class.__name__}.{signature}`**", render_docstring(docstring)]
    yield "\n".join(items)
    yield from method_blocks


def _get_attribute_docstrings(statements: list[ast.stmt]) -> dict[str, str]:
    """Return the string literal that follows an assignment, by public name. Undocumented names are omitted."""
    docstrings = {}
    for statement, successor in zip_longest(statements, statements[1:]):
        match statement:
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                name = ast.unparse(target).removeprefix("self.")
            case _:
                continue
        match successor:
            case ast.Expr(value=ast.Constant(value=str(text))) if not name.startswith("_"):
                docstrings[name] = text
    return docstrings


def format_signature(name: str, function: Any) -> str:
    """Return the call signature with defaults and return type. Parameter types are omitted: aliases expand to lines."""
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    arguments = re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))
    if signature.return_annotation is signature.empty:
        return name + arguments
    return_type = re.sub(r"\b(?:\w+\.)+", "", inspect.formatannotation(signature.return_annotation)).strip("'")
    return f"{name}{arguments} -> {return_type}"


def render_docstring(docstring: str) -> str:
    """Convert a Google-style docstring to Markdown."""

    def render_section(match: re.Match[str]) -> str:
        title, body = match[1], textwrap.dedent(match[2]).strip()
        if title in {"Returns", "Yields"}:
            return f"*{title}:* {' '.join(body.split())}\n"
        items = (_render_item(*entry.split(":", 1)) for entry in re.split(r"\n(?=\S)", body))
        return f"*{title}:*\n\n" + "\n".join(items) + "\n"

    return SECTION_PATTERN.sub(render_section, inspect.cleandoc(docstring)).replace("``", "`").strip()


def _render_item(name: str, text: str) -> str:
    return f"- `{name}`: {' '.join(text.split())}".replace("``", "`").removesuffix(": ")


if __name__ == "__main__":
    PAGE_PATH.write_text(render_reference(), encoding="utf-8")
