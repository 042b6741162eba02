"""The entry point for ``python -m benchkit``."""

from benchkit.cli import main

main()
