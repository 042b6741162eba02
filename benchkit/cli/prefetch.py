"""Reading a command's large files while it imports its modules, which takes about as long."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_MIN_FILE_BYTES = 2**21
_SWITCH_INTERVAL_SECONDS = 0.0002
"""The readers need the GIL briefly between their compiled steps. By default they would wait 5 ms each time."""


@contextmanager
def prefetch_large_files(paths: Iterable[Path]) -> Iterator[None]:
    """Start to read the large regular files among ``paths`` with the default options."""
    # Unlike the methods of Path, these functions accept a name that is too long.
    large_paths = [path for path in paths if os.path.isfile(path) and os.path.getsize(path) >= _MIN_FILE_BYTES]  # noqa: PTH113, PTH202
    if not large_paths:
        yield
        return
    from benchkit.corpus.files import prefetch_files

    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    with prefetch_files(large_paths):
        yield
