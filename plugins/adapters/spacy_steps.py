"""The steps of a spaCy model. Each runs only the components that it needs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

import benchkit

from .input_limits import (
    Segments,
    parse_in_chunks,
    predict_in_chunks,
    replace_surrogates,
    sanitise_words,
    segment_in_chunks,
)
from .pretrained import convert_to_upos
from .spacy_models import SpacyModel

_MAX_SENTENCE_LENGTH = 20_000
_CHARACTERS_PER_BATCH = 100_000
_UNUSED_FACTORIES = ("ner", "entity_linker", "entity_ruler", "span_ruler", "spancat", "textcat", "textcat_multilabel")


def extract_sentences(doc: Any) -> list[list[str]]:
    """Return the sentences of ``doc`` as token lists, without whitespace tokens."""
    sentences: list[list[str]] = [[]]
    for token in doc:
        if token.is_sent_start and sentences[-1]:
            sentences.append([])
        if not token.is_space:
            sentences[-1].append(token.text)
    return sentences if sentences[-1] else sentences[:-1]


class _Spacy(benchkit.Tool):
    model: ClassVar[SpacyModel]

    def load(self) -> None:
        import spacy

        self._nlp = spacy.load(self.model.source, exclude=self.model.find_components(*_UNUSED_FACTORIES))
        for name in self.model.find_components("senter"):  # disabled by default in packaged models
            self._nlp.enable_pipe(name)

    def _run_components(
        self, names: Iterable[str], inputs: Iterable[Any], batch_size: int | None = None
    ) -> Iterator[Any]:
        """Run the components ``names``, and the embedding layers that they listen to, on ``inputs``."""
        enabled = set(names)
        disabled = [
            name
            for name, component in self._nlp.pipeline
            if name not in enabled and enabled.isdisjoint(getattr(component, "listening_components", ()))
        ]
        yield from self._nlp.pipe(inputs, disable=disabled, batch_size=batch_size)

    def _build_docs(self, sentences: benchkit.Sentences, tags: benchkit.Sentences | None = None) -> Iterator[Any]:
        """Yield one ``Doc`` per sentence, with fixed sentence boundaries so that no component splits it."""
        from spacy.tokens import Doc

        for index, words in enumerate(sentences):
            input_tags = [tag if tag != "_" else "" for tag in tags[index]] if tags else None
            forms = list(sanitise_words(words))
            yield Doc(self._nlp.vocab, forms, tags=input_tags, sent_starts=[1] + [-1] * (len(words) - 1))

    def _get_annotating_components(self) -> list[str]:
        """Return the components whose annotations other components were trained on."""
        return list(self._nlp.config["training"].get("annotating_components", ()))


class SpacySegmenter(_Spacy, benchkit.Segmenter):
    splitters: ClassVar[list[str]]

    def segment(self, texts: Sequence[str]) -> Segments:
        return segment_in_chunks(self._segment_chunks, texts)

    def _segment_chunks(self, texts: list[str]) -> Iterator[list[list[str]]]:
        batch_size = min(self._nlp.batch_size, max(1, _CHARACTERS_PER_BATCH * len(texts) // sum(map(len, texts))))
        return map(
            extract_sentences,
            self._run_components(
                [*self.splitters, *self._get_annotating_components()], map(replace_surrogates, texts), batch_size
            ),
        )


class SpacyTagger(_Spacy, benchkit.Tagger):
    def tag(self, sentences: benchkit.Sentences) -> list[list[benchkit.Word]]:
        return predict_in_chunks(self._tag_chunks, _MAX_SENTENCE_LENGTH, sentences)

    def _tag_chunks(self, sentences: benchkit.Sentences) -> Iterator[list[benchkit.Word]]:
        from spacy.attrs import MORPH, POS, TAG

        factories = ["tagger", "morphologizer", "attribute_ruler"]
        factories += ["parser"] if self.options.parser_for_tags and self._has_dependency_rules() else []
        strings = self._nlp.vocab.strings
        word_by_key: dict[tuple[int, ...], benchkit.Word] = {}
        for doc in self._run_components(
            [*self.model.find_components(*factories), *self._get_annotating_components()], self._build_docs(sentences)
        ):
            keys = list(map(tuple, doc.to_array([TAG, POS, MORPH]).tolist()))
            for key in set(keys) - word_by_key.keys():
                xpos, upos, feats = (
                    None if strings[string_id] in ("", "_", "_SP", "SPACE") else strings[string_id] for string_id in key
                )
                word_by_key[key] = benchkit.Word(xpos, upos, feats=feats)
            yield [word_by_key[key] for key in keys]

    def _has_dependency_rules(self) -> bool:
        """Return whether UPOS or features depend on the parse, as for English auxiliaries and main verbs."""
        return any(
            "DEP" in token
            for name in self.model.find_components("attribute_ruler")
            for rule in self._nlp.get_pipe(name).patterns
            if rule["attrs"].keys() & {"TAG", "POS", "MORPH"}
            for pattern in rule["patterns"]
            for token in pattern
        )


class SpacyLemmatizer(_Spacy, benchkit.Lemmatizer):
    def lemmatize(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> list[list[str]]:
        return predict_in_chunks(self._lemmatize_chunks, _MAX_SENTENCE_LENGTH, sentences, tags)

    def _lemmatize_chunks(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> Iterator[list[str]]:
        names = self.model.find_components("lemmatizer", "attribute_ruler")
        modes = {getattr(self._nlp.get_pipe(name), "mode", "lookup") for name in names}
        if modes == {"lookup"}:  # lookup and neural lemmatisers do not read tags
            docs = self._run_components([*names, *self._get_annotating_components()], self._build_docs(sentences))
        else:
            docs = self._run_components(names, self._build_tagged_docs(sentences, tags))
        return ([token.lemma_ for token in doc] for doc in docs)

    def _build_tagged_docs(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> Iterator[Any]:
        """Yield docs with ``tags``, and with the model's features and missing tags, which the lemma rules also read."""
        from spacy.parts_of_speech import IDS

        is_universal = self.tagset == "upos"
        names = self.model.find_components("morphologizer")
        upos = convert_to_upos(sentences, tags, self.tagset) if names or is_universal else [()] * len(sentences)
        if is_universal or any("_" in sentence for sentence in tags):
            names += self.model.find_components("tagger")
        docs = self._run_components(names, self._build_docs(sentences, None if is_universal else tags))
        for doc, sentence_upos in zip(docs, upos, strict=True):
            for token, tag in zip(doc, sentence_upos, strict=False):
                if tag in IDS:
                    token.pos_ = tag
            yield doc


class SpacyParser(_Spacy, benchkit.Parser):
    def parse(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> list[list[tuple[int, str]]]:
        return parse_in_chunks(self._parse_chunks, _MAX_SENTENCE_LENGTH, sentences, tags)

    def _parse_chunks(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> Iterator[list[tuple[int, str]]]:
        annotating_components = self._get_annotating_components()
        # In the English models attr is a predicative, and in ParZu an attribute. A subtype disambiguates the label.
        label_overrides = {"attr": "attr:pred"} if self.language == "en" else {}
        docs = self._build_docs(sentences, tags if annotating_components and self.tagset != "upos" else None)
        for doc in self._run_components([*self.model.find_components("parser"), *annotating_components], docs):
            yield [
                (0, "root")
                if token.head.i == token.i
                else (token.head.i + 1, label_overrides.get(label := token.dep_, label))
                for token in doc
            ]
