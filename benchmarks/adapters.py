"""Measure the CPU time of each adapter relative to a direct call of its library, and compare their outputs.

Both are loaded once and then alternate on batches of text that neither has processed. The direct call does the
minimum needed to return the same output as Python lists. Run with OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1.
"""

import argparse
import gc
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import benchkit

BATCH_COUNT, BATCH_SIZE = 10, 70
CORPORA = {"de": "gsd:dev", "en": "ewt:dev"}


class Case(NamedTuple):
    """One step of an adapter, and the equivalent library call ``direct``, which takes the same arguments.

    ``normalise`` removes the intentional differences between their outputs.
    """

    tool: Any
    step: str
    direct: Callable[..., Any]
    normalise: Callable[[str], str] = str


@cache
def read_columns(language: str) -> tuple[list[Any], list[Any], list[Any]]:
    corpus = benchkit.read_corpus(CORPORA[language])
    return corpus.by_sentence(), corpus.by_sentence("xpos"), corpus.metadata("text").to_pylist()


def generate_batches(case: Case) -> Iterator[tuple[Any, ...]]:
    """Yield the arguments of ``case.step`` for each batch. The first batch is a warm-up."""
    words, tags, texts = read_columns(case.tool.text_language)
    for start in range(0, (BATCH_COUNT + 1) * BATCH_SIZE, BATCH_SIZE):
        batch = slice(start, start + BATCH_SIZE)
        if case.step == "segment":
            yield ([" ".join(texts[index : index + 10]) for index in range(start, batch.stop, 10)],)
        elif case.step == "tag":
            yield (words[batch],)
        else:
            source = "stts" if case.tool.text_language == "de" else "penn"
            target = {None: source, "stts-gsd": source}.get(case.tool.tagset, case.tool.tagset)
            yield words[batch], benchkit.convert_tags(words[batch], tags[batch], source, target)


def load_adapter(name: str, text_language: str = "de", model_directory: Path = Path(), /, **options: Any) -> Any:
    tool = benchkit.find_tool(name)
    tool_options = tool.Options(**options)
    adapter = tool.for_options(tool_options)(model_directory, tool_options, 0, text_language)
    adapter.load()
    return adapter


def apply_per_word(function: Callable[[str, str], Any]) -> Callable[..., Any]:
    return lambda sentences, tags: [
        list(map(function, words, word_tags, strict=True)) for words, word_tags in zip(sentences, tags, strict=True)
    ]


def build_segmenter_cases(_: argparse.Namespace) -> Iterator[Case]:
    from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer
    from somajo import SoMaJo
    from syntok import segmenter, tokenizer

    somajo = SoMaJo("de_CMC")
    yield Case(
        load_adapter("somajo"),
        "segment",
        lambda texts: [
            [[token.text for token in sentence] for sentence in somajo.tokenize_text([text])] for text in texts
        ],
    )
    split = tokenizer.Tokenizer(True, False).tokenize
    yield Case(
        load_adapter("syntok"),
        "segment",
        lambda texts: [
            [[token.value for token in sentence] for sentence in segmenter.segment(split(text))] for text in texts
        ],
    )
    tool = load_adapter("nltk-punkt", text="starter:train")
    punkt, word_tokenizer = PunktSentenceTokenizer(tool.training_text), NLTKWordTokenizer()
    yield Case(
        tool,
        "segment",
        lambda texts: [[word_tokenizer.tokenize(sentence) for sentence in punkt.tokenize(text)] for text in texts],
        partial(re.sub, "``|''|[\"']", ""),
    )


def build_lemmatiser_cases(_: argparse.Namespace) -> Iterator[Case]:
    import simplemma
    from germalemma import GermaLemma
    from HanTa.HanoverTagger import HanoverTagger

    def build_hanta_cases(tool: Any, hanta: Any) -> Iterator[Case]:
        yield Case(tool, "tag", lambda sentences: [hanta.tag_sent(words, taglevel=0) for words in sentences])
        yield Case(tool, "lemmatize", apply_per_word(lambda word, tag: hanta.analyze(word, tag)[0]))

    german = HanoverTagger("morphmodel_ger.pgz")
    yield from build_hanta_cases(load_adapter("hanta"), german)
    yield from build_hanta_cases(load_adapter("hanta-en", "en"), HanoverTagger("morphmodel_en.pgz"))

    lemmatizer = simplemma.Lemmatizer()
    yield Case(load_adapter("simplemma"), "lemmatize", apply_per_word(lambda word, _: lemmatizer.lemmatize(word, "de")))

    find_lemma, content_prefixes = GermaLemma().find_lemma, ("N", "V", "ADJ", "ADV")
    hanta_tags = {"PAV": "PROAV", "PIDAT": "PIAT"}

    def lemmatise_with_fallback(word: str, tag: str) -> Any:
        return (
            find_lemma(word, tag)
            if tag.startswith(content_prefixes)
            else german.analyze(word, hanta_tags.get(tag, tag))[0]
        )

    lemmatise_content_words = apply_per_word(
        lambda word, tag: find_lemma(word, tag) if tag.startswith(content_prefixes) else None
    )
    yield Case(load_adapter("germalemma"), "lemmatize", lemmatise_content_words)
    yield Case(load_adapter("germalemma-hanta"), "lemmatize", apply_per_word(lemmatise_with_fallback))


def build_trainable_cases(_: argparse.Namespace) -> Iterator[Case]:
    """Yield the cases of trainable taggers. The direct call uses the library object of a second adapter instance."""
    corpus = benchkit.read_corpus("starter:train")

    def load_two_copies(name: str, **options: Any) -> tuple[Any, Any]:
        tool: Any = benchkit.find_tool(name)
        with tempfile.TemporaryDirectory() as model_directory:
            tool(Path(model_directory), tool.Options(**options)).train(corpus.by_sentence(), corpus.by_sentence("xpos"))
            return load_adapter(name, "de", Path(model_directory)), load_adapter(name, "de", Path(model_directory))

    def tag_sentences(tag: Any, sentences: Any) -> Any:
        return [[label for _, label in tag(words)] for words in sentences]

    for name in ("nltk-tnt", "nltk-perceptron"):
        tool, copy = load_two_copies(name)
        yield Case(tool, "tag", partial(tag_sentences, copy._tagger.tag))
    tool, copy = load_two_copies("someweta", iterations=1)
    yield Case(tool, "tag", partial(tag_sentences, copy._tagger.tag_sentence))
    tool, copy = load_two_copies("udpipe", iterations=2)
    yield Case(tool, "tag", partial(run_udpipe, copy._model, lambda word: word.xpostag))


def run_udpipe(model: Any, extract_fields: Callable[[Any], Any], sentences: Any, tags: Any = None) -> Any:
    """Tag ``sentences`` with ``model``. If ``tags`` has XPOS and UPOS tags, substitute them and also parse."""
    from ufal.udpipe import Sentence

    outputs = []
    for index, forms in enumerate(sentences):
        sentence = Sentence()
        for form in forms:
            sentence.addWord(form)
        model.tag(sentence, "")
        words = list(map(sentence.words.__getitem__, range(1, len(forms) + 1)))
        if tags:
            for word, tag, upos in zip(words, tags[0][index], tags[1][index], strict=True):
                if word.xpostag != tag:
                    word.xpostag, word.upostag = tag, upos
            model.parse(sentence, "")
        outputs.append(list(map(extract_fields, words)))
    return outputs


def build_udpipe_cases(arguments: argparse.Namespace) -> Iterator[Case]:
    if not arguments.udpipe:
        return
    from ufal.udpipe import Model, Pipeline

    tool, model = load_adapter("udpipe", model=arguments.udpipe), Model.load(arguments.udpipe)
    pipeline = Pipeline(model, "tokenize", "none", "none", "conllu")

    def extract_tokens(block: str) -> list[str]:
        return re.findall(r"(?m)^[\d-]+\t([^\t]+)", re.sub(r"(?m)^(\d+-\d+\t.*\n).*\n.*", r"\1", block))

    def parse_sentences(sentences: Any, tags: Any) -> Any:
        upos = benchkit.convert_tags(sentences, tags, tool.tagset, "upos")
        return run_udpipe(model, lambda word: (word.head, word.deprel), sentences, (tags, upos))

    yield Case(
        tool,
        "segment",
        lambda texts: [list(map(extract_tokens, pipeline.process(text).strip().split("\n\n"))) for text in texts],
    )
    yield Case(
        tool, "tag", partial(run_udpipe, model, lambda word: (word.xpostag, word.upostag, word.lemma, word.feats))
    )
    yield Case(tool, "parse", parse_sentences)


def build_spacy_cases(arguments: argparse.Namespace) -> Iterator[Case]:
    import spacy
    from spacy.tokens import Doc

    def segment_texts(nlp: Any, disabled_components: list[str], texts: Any) -> Any:
        return [
            [[token.text for token in sentence] for sentence in doc.sents]
            for doc in nlp.pipe(texts, disable=disabled_components)
        ]

    rules = spacy.blank("de")
    rules.add_pipe("sentencizer")
    yield Case(load_adapter("spacy-rules"), "segment", partial(segment_texts, rules, []))
    if not arguments.spacy:
        return
    tool = load_adapter("spacy", model=arguments.spacy)
    nlp = spacy.load(tool.model.source, exclude=["ner"])

    def list_other_components(*names: str) -> list[str]:
        return [name for name in nlp.pipe_names if name not in ("tok2vec", *names)]

    def annotate_words(
        disabled_components: list[str], extract_fields: Callable[[Any], Any], sentences: Any, _: Any = None
    ) -> Any:
        docs = (Doc(nlp.vocab, words, sent_starts=[1] + [-1] * (len(words) - 1)) for words in sentences)
        return [list(map(extract_fields, doc)) for doc in nlp.pipe(docs, disable=disabled_components)]

    def get_arc(token: Any) -> Any:
        return (0, "root") if token.dep_ == "ROOT" else (token.head.i + 1, token.dep_)

    disabled_for_tagging = list_other_components("tagger", "morphologizer", "attribute_ruler")
    yield Case(tool, "segment", partial(segment_texts, nlp, list_other_components("parser")))
    yield Case(
        tool,
        "tag",
        partial(
            annotate_words, disabled_for_tagging, lambda token: (token.tag_, token.pos_, None, str(token.morph) or None)
        ),
    )
    yield Case(
        tool,
        "lemmatize",
        partial(annotate_words, list_other_components("lemmatizer", "attribute_ruler"), lambda token: token.lemma_),
    )
    yield Case(tool, "parse", partial(annotate_words, list_other_components("parser"), get_arc))


def build_stanza_cases(arguments: argparse.Namespace) -> Iterator[Case]:
    if not arguments.stanza:
        return
    import stanza

    tool = load_adapter("stanza", language="de", folder=arguments.stanza)
    load = partial(stanza.Pipeline, "de", arguments.stanza, download_method=None, use_gpu=False, verbose=False)
    nlp = load()

    def annotate_words(
        initial_processors: str,
        final_processors: str,
        extract_fields: Callable[[Any], Any],
        sentences: Any,
        tags: Any = None,
    ) -> Any:
        document = stanza.Document(
            [[{"id": index, "text": text} for index, text in enumerate(words, 1)] for words in sentences]
        )
        document = nlp(document, initial_processors) if initial_processors else document
        if tags:
            upos = benchkit.convert_tags(sentences, tags, tool.tagset, "upos")
            for sentence, *tag_columns in zip(document.sentences, tags, upos, strict=True):
                for word, tag, upos_tag in zip(sentence.words, *tag_columns, strict=True):
                    if word.xpos != tag:
                        word.xpos, word.upos = tag, upos_tag
            document = nlp(document, final_processors)
        return [list(map(extract_fields, sentence.words)) for sentence in document.sentences]

    def segment_texts(texts: Any) -> Any:
        documents = nlp.bulk_process(texts, "tokenize")
        return [
            [[token.text for token in sentence.tokens] for sentence in document.sentences] for document in documents
        ]

    yield Case(tool, "segment", segment_texts)
    yield Case(tool, "tag", partial(annotate_words, "pos", "", lambda word: (word.xpos, word.upos, None, word.feats)))
    yield Case(tool, "lemmatize", partial(annotate_words, "", "lemma", lambda word: word.lemma))
    nlp = load()  # the lemmatiser caches the words that it has processed
    yield Case(tool, "parse", partial(annotate_words, "pos", "lemma,depparse", lambda word: (word.head, word.deprel)))


def measure_case(case: Case) -> str:
    functions = [getattr(case.tool, case.step), case.direct]
    ratios, is_equal = [], True
    for batch_index, arguments in enumerate(generate_batches(case)):
        times, outputs = [0.0, 0.0], [None, None]
        for function_index in (0, 1) if batch_index % 2 else (1, 0):  # the second call may hit global caches
            gc.freeze()
            start = time.process_time()
            outputs[function_index] = functions[function_index](*arguments)
            times[function_index] = time.process_time() - start
        ratios.append(times[0] / times[1])
        is_equal &= outputs[0] == outputs[1] or case.normalise(str(outputs[0])) == case.normalise(str(outputs[1]))
    return f"| `{case.tool.name}` | {case.step} | {median(ratios[1:]):.2f} | {'yes' if is_equal else 'NO'} |"


def main() -> None:
    groups = {
        "segmenters": build_segmenter_cases,
        "lemmatisers": build_lemmatiser_cases,
        "trained": build_trainable_cases,
        "spacy": build_spacy_cases,
        "udpipe": build_udpipe_cases,
        "stanza": build_stanza_cases,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--spacy", help="a German spaCy model with the components of de_core_news_sm")
    parser.add_argument("--udpipe", help="a German UDPipe model")
    parser.add_argument("--stanza", help="a directory of German Stanza models")
    arguments = parser.parse_args()
    print("| Tool | Step | Adapter / direct | Same answers |\n|---|---|---|---|")
    for name in arguments.only:
        for case in groups[name](arguments):
            print(measure_case(case), flush=True)


if __name__ == "__main__":
    main()
