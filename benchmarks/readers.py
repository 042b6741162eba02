"""Time each corpus reader on the same words: python benchmarks/readers.py [--words N] [--repetitions N] [NAME ...]

The seeded words have a tag and a lemma, in sentences of 20. Each figure is the minimum CPU time of all threads, from
the path to the corpus, including format detection. Requires NLTK. Prints the table of docs/benchmarks.md.
"""

import argparse
import gc
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import batched
from pathlib import Path

import nltk
import pyarrow.json
import pyarrow.parquet
from nltk.corpus.reader import BracketParseCorpusReader
from nltk.corpus.reader.bnc import BNCCorpusReader
from tabulate import tabulate

import benchkit

type Sentence = tuple[dict[str, str | int], ...]

TAGS = ("NN", "NE", "ART", "ADJA", "VVFIN", "APPR", "KON", "PPER")
SENTENCE_LENGTH = 20
TEMPLATES = {
    "conllu": ("{}", "{words}\n", "{number}\t{form}\t{lemma}\t_\t{tag}\t_\t_\t_\t_\t_\n"),
    "vertical": ("<text>\n{}</text>\n", "<s>\n{words}</s>\n", "{form}\t{tag}\t{lemma}\n"),
    "word-tag": ("{}", "{words}\n", "{form}/{tag} "),
    "csv": ("sentence,word,tag,lemma\n{}", "{words}", "{sentence},{form},{tag},{lemma}\n"),
    "webanno": (
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=type.POS|PosValue\n#T_SP=type.Lemma|value\n\n{}",
        "\n#Text=\n{words}",
        "{sentence}-{number}\t0-1\t{form}\t{tag}\t{lemma}\t\n",
    ),
    "negra": ("{}", "#BOS {sentence} 0 0 0\n{words}#EOS {sentence}\n", "{form}\t{lemma}\t{tag}\t--\t--\t0\n"),
    "trees": ("{}", "( (S{words}))\n", "\n  (XP ({tag} {form}))"),
    "xml": (
        "<bncDoc><wtext>{}</wtext></bncDoc>",
        '<s n="{sentence}">{words}</s>\n',
        '<w c5="{tag}" hw="{lemma}" pos="X">{form} </w>',
    ),
    "tiger": (
        "<corpus>{}</corpus>",
        "<s><graph><terminals>{words}</terminals></graph></s>",
        '<t word="{form}" lemma="{lemma}" pos="{tag}"/>\n',
    ),
    "folia": (
        "<FoLiA><text>{}</text></FoLiA>",
        "<s>{words}</s>",
        '<w><t>{form}</t><pos class="{tag}"/><lemma class="{lemma}"/></w>\n',
    ),
    "cora": (
        "<text><cora-header/>{}</text>",
        "{words}",
        '<token><mod utf="{form}"><pos tag="{tag}"/><lemma tag="{lemma}"/></mod></token>\n',
    ),
}
"""The templates of the file, a sentence and a word."""
FORMAT_NAMES = (*TEMPLATES, "tcf", "exmaralda", "jsonl", "parquet")
NLTK_READERS = {
    "trees": lambda path: BracketParseCorpusReader(str(path.parent), [path.name]).tagged_sents(),
    "xml": lambda path: BNCCorpusReader(str(path.parent), [path.name]).tagged_sents(c5=True),
}


def generate_sentences(word_count: int) -> list[Sentence]:
    """Return ``word_count`` words with a log-uniform distribution of ranks."""
    generator = random.Random(0)
    lemmas = ["".join(generator.choices("abcdefghiklmnoprstuä", k=generator.randint(2, 8))) for _ in range(50_000)]
    words: list[dict[str, str | int]] = []
    for index in range(word_count):
        rank = int(len(lemmas) ** generator.random()) - 1
        sentence, number = divmod(index, SENTENCE_LENGTH)
        labels = {"form": f"{lemmas[rank]}e", "lemma": lemmas[rank], "tag": TAGS[rank % len(TAGS)]}
        words.append({**labels, "id": index, "next": index + 1, "sentence": sentence + 1, "number": number + 1})
    return list(batched(words, SENTENCE_LENGTH, strict=False))


def format_words(template: str, sentences: Iterable[Sentence]) -> str:
    return "".join(template.format_map(word) for sentence in sentences for word in sentence)


def format_corpus(name: str, sentences: list[Sentence]) -> str:
    """Return the text of a file in the format ``name``; for Parquet, in JSON Lines."""
    if name in TEMPLATES:
        file_template, sentence_template, word_template = TEMPLATES[name]
        parts = (
            sentence_template.format(sentence=number, words=format_words(word_template, [sentence]))
            for number, sentence in enumerate(sentences, 1)
        )
        return file_template.format("".join(parts))
    if name == "tcf":
        id_lists = (format_words("t{id} ", [sentence]) for sentence in sentences)
        layers = {
            "tokens": format_words('<token ID="t{id}">{form}</token>\n', sentences),
            "sentences": "".join(f'<sentence tokenIDs="{token_ids}"/>\n' for token_ids in id_lists),
            "POStags": format_words('<tag tokenIDs="t{id}">{tag}</tag>\n', sentences),
            "lemmas": format_words('<lemma tokenIDs="t{id}">{lemma}</lemma>\n', sentences),
        }
        body = "".join(f"<{layer}>{content}</{layer}>" for layer, content in layers.items())
        return f"<D-Spin><TextCorpus>{body}</TextCorpus></D-Spin>"
    keys = ("form", "tag", "lemma")
    if name == "exmaralda":
        timeline = '<tli id="T0"/>' + format_words('<tli id="T{next}"/>\n', sentences)
        events = {key: f'<event start="T{{id}}" end="T{{next}}">{{{key}}}</event>\n' for key in keys}
        tiers = "".join(f'<tier category="{key}">{format_words(events[key], sentences)}</tier>' for key in keys)
        return f"<basic-transcription>{timeline}{tiers}</basic-transcription>"
    records = ({key: [word[key] for word in sentence] for key in keys} for sentence in sentences)
    return "".join(f"{json.dumps(record)}\n" for record in records)


def write_corpus(path: Path, name: str, sentences: list[Sentence]) -> None:
    path.write_text(format_corpus(name, sentences), encoding="utf-8")
    if name == "parquet":
        pyarrow.parquet.write_table(pyarrow.json.read_json(path), path)


def count_benchkit_words(path: Path) -> int:
    corpus = benchkit.read_corpus(path)
    return corpus.n_words - int(corpus.column("xpos").null_count)


def count_nltk_words(name: str, path: Path) -> int:
    return sum(map(len, NLTK_READERS[name](path)))


def measure_reader(count_words: Callable[[], int], word_count: int, repetition_count: int) -> float:
    """Return the minimum CPU seconds of ``count_words``, which must return ``word_count``."""
    durations = []
    for _ in range(repetition_count):
        start = time.process_time()
        actual_count = count_words()
        durations.append(time.process_time() - start)
        if actual_count != word_count:
            raise RuntimeError(f"expected {word_count} tagged words; got {actual_count}")
    return min(durations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=FORMAT_NAMES)
    parser.add_argument("--words", type=int, default=1_000_000)
    parser.add_argument("--repetitions", type=int, default=3)
    arguments = parser.parse_args()
    measure = partial(measure_reader, word_count=arguments.words, repetition_count=arguments.repetitions)
    sentences, seconds, rows = generate_sentences(arguments.words), {}, []
    gc.freeze()  # otherwise each reader pays for the garbage collector's passes over the generated words
    with tempfile.TemporaryDirectory() as directory:
        nltk.data.path.append(directory)
        path = Path(directory, "corpus")
        for name in dict.fromkeys(["conllu", *(arguments.names or FORMAT_NAMES)]):
            write_corpus(path, name, sentences[:5])
            count_benchkit_words(path)  # so that imports are not timed
            write_corpus(path, name, sentences)
            seconds[name] = measure(partial(count_benchkit_words, path))
            nltk_seconds = measure(partial(count_nltk_words, name, path)) if name in NLTK_READERS else None
            speedup = nltk_seconds and nltk_seconds / seconds[name]
            rows.append((name, seconds[name], seconds[name] / seconds["conllu"], nltk_seconds, speedup))
    headers = ("Format", "CPU s", "Relative to CoNLL-U", "NLTK, CPU s", "Speedup over NLTK")
    print(tabulate(rows, headers, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
