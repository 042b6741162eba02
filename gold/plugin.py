"""The registration of this directory as the built-in resources."""

from pathlib import Path

import benchkit


@benchkit.hookimpl
def register_resources(register: benchkit.Register) -> None:
    """Register the shipped tagsets, label rules and catalogue entries."""
    register(Path(__file__).parent)
