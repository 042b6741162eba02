"""The hook ``register_resources``. Each kind of resource is validated separately, by the package that uses it."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from benchkit.hooks.registry import Hook

_RESOURCE_PATHS = ("tagsets.toml", "rules", "catalogue")


def create_resource_hook[T](noun: str, read_resources: Callable[[Path], Mapping[str, T]]) -> Hook[T]:
    """Return the hook for one kind of resource.

    Args:
        noun: What messages call a resource of this kind.
        read_resources: Returns the resources of this kind in a registered directory, by name.
    """

    def validate_directory(registered: Any) -> Mapping[str, T]:
        directory = Path(registered)
        if not any((directory / name).exists() for name in _RESOURCE_PATHS):
            raise FileNotFoundError(f"the resource directory {directory} has none of {', '.join(_RESOURCE_PATHS)}")
        return read_resources(directory)

    return Hook("register_resources", noun, validate_directory, import_module("benchkit_gold.plugin"))
