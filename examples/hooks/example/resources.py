from pathlib import Path

import benchkit


@benchkit.hookimpl
def register_resources(register):
    register(Path(__file__).parent / "data")
