"""The most-frequent-tag baseline."""

import json
from collections import Counter

import benchkit

FORMAT_VERSION = 1


class Baseline(benchkit.TrainableTagger):
    """Each word gets its most frequent tag; an unknown word, the most frequent tag of all."""

    name = "baseline"

    def train(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> None:
        pair_counts = Counter(
            pair for sentence in zip(sentences, tags, strict=True) for pair in zip(*sentence, strict=True)
        )
        model = {
            "format_version": FORMAT_VERSION,
            "default": Counter(tag for sentence in tags for tag in sentence).most_common(1)[0][0],
            "lexicon": dict(pair for pair, _ in reversed(pair_counts.most_common())),
        }
        (self.folder / "baseline.json").write_text(json.dumps(model), encoding="utf-8")

    def load(self) -> None:
        model = json.loads((self.folder / "baseline.json").read_text(encoding="utf-8"))
        self._lexicon: dict[str, str] = model["lexicon"]
        self._default: str = model["default"]

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        return [[self._lexicon.get(word, self._default) for word in sentence] for sentence in sentences]


@benchkit.hookimpl
def register_tools(register: benchkit.Register) -> None:
    register(Baseline)
