"""Registration of the command-line programs described in ``presets``, and of IWNLP."""

import benchkit

from .hunpos import PRESET_DIRECTORY, HunPos
from .iwnlp import Iwnlp

_PRESET_TOOLS = [
    benchkit.read_program(path) for path in sorted(PRESET_DIRECTORY.glob("*.toml")) if path.stem != HunPos.name
]


@benchkit.hookimpl
def register_tools(register: benchkit.Register) -> None:
    for tool in (*_PRESET_TOOLS, HunPos, Iwnlp):
        register(tool)
