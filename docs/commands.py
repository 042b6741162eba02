"""Generate ``commands.md`` from the ``--help`` output: ``python docs/commands.py``."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from benchkit.cli import app

PAGE_PATH = Path(__file__).with_suffix(".md")


def render_reference() -> str:
    introduction = "# Command reference\n\nThis is what `--help` prints. `python docs/commands.py` writes the page.\n"
    return introduction + "".join(_render_sections(typer.main.get_command(app), "benchkit", None))


def _render_sections(command: Any, name: str, parent: Any) -> Iterator[str]:
    context = command.context_class(command, parent, name, terminal_width=116, max_content_width=116)
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for subcommand_name, subcommand in getattr(command, "commands", {}).items():
        yield from _render_sections(subcommand, subcommand_name, context)


if __name__ == "__main__":
    PAGE_PATH.write_text(render_reference(), encoding="utf-8")
