"""An extension of the HunPos preset that selects the encoding and ensures a numeric token in the training data."""

import re
from collections import Counter
from itertools import chain
from pathlib import Path

import benchkit

PRESET_DIRECTORY = Path(__file__).parents[1] / "presets"
_PRESET_TOOL = benchkit.read_program(PRESET_DIRECTORY / "hunpos.toml")


class HunPos(_PRESET_TOOL):  # type: ignore[misc, valid-type]
    __doc__ = _PRESET_TOOL.__doc__

    def train(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> None:
        text = "\n".join(chain.from_iterable(sentences))
        if text and not re.search(r"^[0-9]+$", text, re.MULTILINE):  # hunpos-train crashes without a numeric token
            sentences, tags = [*sentences, ["0"]], [*tags, [Counter(chain.from_iterable(tags)).most_common(1)[0][0]]]
        self.encoding = _select_encoding(text) if self.options.encoding == "auto" else self.options.encoding
        super().train(sentences, tags)
        (self.folder / "encoding").write_text(self.encoding)

    def load(self) -> None:
        self.encoding = (self.folder / "encoding").read_text()
        super().load()


def _select_encoding(text: str) -> str:
    """Return Latin-1 if its accented letters are frequent and outnumber unencodable characters, else UTF-8."""
    encodable_count = len(text.encode("latin-1", "ignore"))
    accented_count, unencodable_count = (
        encodable_count - len(text.encode("ascii", "ignore")),
        len(text) - encodable_count,
    )
    return "latin-1" if accented_count > max(len(text) / 600, 2 * unencodable_count) else "utf-8"
