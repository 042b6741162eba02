"""Lookup of benchkit's extras and their install commands in the installed distribution's metadata."""

import json
import re
import shlex
from importlib.metadata import PackageNotFoundError, distribution
from urllib.parse import urlsplit

_DISTRIBUTION = "benchkit-taggers"
_EXTRA_REQUIREMENT = re.compile(r"""([\w.-]+).*;.*\bextra == ["']([\w.-]+)["']""")


def find_extra(package: str, preferred: str = "") -> str | None:
    """Return an extra that installs the distribution ``package``, or None. ``preferred`` takes precedence."""
    try:
        requirements = distribution(_DISTRIBUTION).requires or []
    except PackageNotFoundError:
        return None
    matches = filter(None, map(_EXTRA_REQUIREMENT.match, requirements))
    extras = [match[2] for match in matches if match[1].lower() == package.lower() and match[2] != "dev"]
    return preferred if preferred in extras else next(iter(extras), None)


def format_install_command(extra: str) -> str:
    """Return the pip command for ``extra``. It names the installation's source, because benchkit is not on PyPI."""
    try:
        origin = json.loads(distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        origin = {}
    if "url" not in origin:
        return f"pip install '.[{extra}]' in a clone of benchkit"
    if origin.get("dir_info", {}).get("editable"):
        from urllib.request import url2pathname

        return shlex.join(["pip", "install", "-e", f"{url2pathname(urlsplit(origin['url']).path)}[{extra}]"])
    vcs = origin.get("vcs_info")
    url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
    return shlex.join(["pip", "install", f"{_DISTRIBUTION}[{extra}] @ {url}"])
