"""Generation of an installable plugin package with a working tagger and its tests."""

import os
import tempfile
from pathlib import Path
from string import Template

from benchkit.errors import BenchkitError
from benchkit.hooks.registry import NAME_RULE, is_valid_name
from benchkit.plugin.registry import find_plugins

_RESERVED_NAMES = ("gold", "plugins", "taggers")
"""The names whose generated package would collide with one of benchkit's own packages."""

_MODULE_TEMPLATE = '''\
"""The $name plugin for benchkit. Import heavy libraries inside the methods, so that listings stay fast."""

import json
from collections import Counter, defaultdict

from pydantic import Field

import benchkit


class ${title}Options(benchkit.Options):
    suffix: int = Field(3, ge=1, description="The length of the suffix that determines an unknown word's tag.")


class $title(benchkit.TrainableTagger):
    """Assigns the most frequent tag of the word form, with the suffix as a fallback."""

    name = "$name"
    Options = ${title}Options
    tagging_options = ()

    def extract_features(self, word):
        """Return the features of ``word``, from the most to the least specific."""
        case = "upper" if word[0].isupper() else "lower"
        return [f"word {word}", f"{case} {word[-self.options.suffix :]}", case, "any"]

    def train(self, sentences, tags):
        counts = defaultdict(Counter)
        for words, labels in zip(sentences, tags, strict=True):
            for word, label in zip(words, labels, strict=True):
                for feature in self.extract_features(word):
                    counts[feature][label] += 1
        tag_by_feature = {feature: tag_counts.most_common(1)[0][0] for feature, tag_counts in counts.items()}
        (self.folder / "model.json").write_text(json.dumps(tag_by_feature), encoding="utf-8")

    def load(self):
        self.tag_by_feature = json.loads((self.folder / "model.json").read_text(encoding="utf-8"))

    def tag(self, sentences):
        return [[self.tag_word(word) for word in words] for words in sentences]

    def tag_word(self, word):
        features = self.extract_features(word)
        return next(self.tag_by_feature[feature] for feature in features if feature in self.tag_by_feature)


@benchkit.hookimpl
def register_tools(register):
    register($title)
'''
_TEST_TEMPLATE = """\
import benchkit
from $module import $title


def test_passes_conformance_check():
    assert benchkit.check_plugin($title) == []


def test_outperforms_baseline():
    ranking = benchkit.run([$title, "baseline"], trials=1).ranking()
    assert ranking.loc["$name", "score"] > ranking.loc["baseline", "score"]
"""
_PYPROJECT_TEMPLATE = """\
[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[project]
name = "benchkit-$name"
version = "0.1.0"
description = "The $name plugin for benchkit."
requires-python = ">=3.14"
# Install into benchkit's environment. Do not list benchkit here: on PyPI, pip would find an unrelated package.
dependencies = []

[project.entry-points.benchkit]
$name = "$module"

[tool.setuptools]
py-modules = ["$module"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""
_README_TEMPLATE = """\
# benchkit-$name

A tagger for benchkit, in `$module.py`. In the environment that has benchkit:

```sh
pip install -e . pytest
pytest
benchkit run --plugins $name,baseline
```
"""
_TEMPLATE_BY_PATH = {
    "$module.py": _MODULE_TEMPLATE,
    "tests/test_$module.py": _TEST_TEMPLATE,
    "pyproject.toml": _PYPROJECT_TEMPLATE,
    "README.md": _README_TEMPLATE,
}


def new_plugin(name: str, parent: str | os.PathLike[str] = ".") -> Path:
    """Generate a plugin package, as ``benchkit plugins new`` does. Existing files are never overwritten.

    Args:
        name: The name of the tagger and of the new directory.
        parent: The directory in which to create the package.

    Returns:
        The package directory.

    Raises:
        BenchkitError: If ``name`` is invalid or in use, or the directory is not empty or cannot be written.
    """
    if not (is_valid_name(name) and name[-1].isalnum()):
        raise BenchkitError(f"A plugin cannot be called {name!r}. It needs {NAME_RULE}, such as my-tagger.")
    if name in (*_RESERVED_NAMES, *find_plugins().names):
        raise BenchkitError(f"The name '{name}' is taken, by benchkit or an installed plugin. Choose another.")
    words = name.replace("-", "_").split("_")
    title = "Tagger" * name[0].isdigit() + "".join(map(str.capitalize, words))
    substitutions = {
        "name": name,
        "module": "_".join(["benchkit", *words]),
        "title": title.removesuffix("Tagger") + "Tagger",
    }
    directory = Path(parent).expanduser() / name
    try:
        if os.path.lexists(directory) and not (directory.is_dir() and not any(directory.iterdir())):
            raise BenchkitError(f"{directory} exists. Choose another name, or move the existing path.")
        with tempfile.TemporaryDirectory(".part", f".{name}.", directory.parent) as scratch_directory:
            for path_template, content in _TEMPLATE_BY_PATH.items():
                path = Path(scratch_directory, name, Template(path_template).substitute(substitutions))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(Template(content).substitute(substitutions), encoding="utf-8")
            Path(scratch_directory, name).rename(directory)
    except OSError as error:
        raise BenchkitError(f"{directory} cannot be written: {error.strerror}.") from error
    return directory
