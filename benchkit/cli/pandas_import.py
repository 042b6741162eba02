"""Keeping PyArrow from importing pandas in a command that uses no data frame."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


class _PandasFinder:
    """An import finder that rejects pandas while ``is_blocking``, and afterwards notifies PyArrow of its import.

    Without the notification, PyArrow reads a series as a plain sequence: by index label, and with NaN as a value.
    """

    is_blocking = True

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "pandas":
            return None
        if self.is_blocking:
            raise ModuleNotFoundError(name=name)
        if not ((spec := PathFinder.find_spec(name)) and spec.loader):
            return None
        execute_module = spec.loader.exec_module

        def execute_and_notify(module: ModuleType) -> None:
            import pyarrow as pa

            execute_module(module)
            pa.array([0]).to_pandas()  # makes PyArrow try the import again

        spec.loader.exec_module = execute_and_notify  # type: ignore[method-assign]
        return spec


def prevent_implicit_pandas_import() -> None:
    """Make PyArrow record that pandas is absent, until something imports pandas, such as a method of a plugin.

    PyArrow imports pandas on its first conversion, only to test whether the argument is a pandas object. That takes
    longer than tagging 200,000 words. The import finder lasts for the process, so the API never installs it.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _PandasFinder())
    try:
        pa.array([""])
    finally:
        finder.is_blocking = False
