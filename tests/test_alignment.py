"""Word alignment: agreement with the UD scorer, rewritten forms, contractions and rejected outputs."""

import io
import random
import re
import unicodedata

import numpy as np
import pytest
from perturb import perturb_conllu
from udtools import udeval

from benchkit import BenchkitError, Corpus, read_corpus
from benchkit.alignment.subsequence import MAX_EXACT_LENGTH
from benchkit.alignment.words import align_corpora
from benchkit.corpus.columns import compute_offsets
from benchkit.corpus.readers.conllu import parse_conllu
from benchkit.corpus.writer import format_conllu

SCRIPTS = {
    "two letters": "aAb",
    "latin": "abcdeäßİıẞAB.'-",
    "greek": "ασςΣΑόπ",
    "hebrew": "אבהולמש",
    "devanagari": "कखिी्\u200d",
    "chinese": "我们的是在了𠮷",
    "emoji": "👩\u200d💻❤\ufe0f:)",
}
FILLER = "The old kettle on the stove sings every morning while we slice bread and wait for our tea ."


def build_conllu(text):
    """Convert one sentence per line to CoNLL-U. `zum=zu+dem` is a multiword token, and `~` a space in a form."""
    lines = []
    for sentence in text.split("\n"):
        number = 0
        for token in sentence.split(" "):
            form, _, parts = token.replace("~", " ").partition("=")
            words = parts.split("+") if parts else [form]
            if parts:
                lines.append(f"{number + 1}-{number + len(words)}\t{form}" + "\t_" * 8)
            for word in words:
                number += 1
                lines.append(f"{number}\t{word}\t_\tX\tX\t_\t{min(number - 1, 1)}\tdep\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def align_texts(gold, system, **options):
    return align_corpora(
        parse_conllu(build_conllu(gold), "gold.conllu"), parse_conllu(build_conllu(system), "system.conllu"), **options
    )


def build_in_memory_corpus(sentences):
    """Return a corpus without file names or line numbers, like the output of an in-process tool."""
    offsets = compute_offsets(np.array([len(sentence) for sentence in sentences], np.int64))
    return Corpus.from_columns({"form": [form for sentence in sentences for form in sentence]}, {}, offsets)


def generate_text(rng, alphabet, sentence_count, max_word_length=4):
    def generate_word():
        return "".join(rng.choices(alphabet, k=rng.randint(1, max_word_length)))

    def generate_token():
        random_value = rng.random()
        if random_value < 0.15:
            return f"{generate_word()}={'+'.join(generate_word() for _ in range(rng.randint(2, 4)))}"
        return (
            generate_word() + rng.choice("~\u00a0\u3000") + generate_word() if random_value < 0.2 else generate_word()
        )

    return "\n".join(" ".join(generate_token() for _ in range(rng.randint(1, 12))) for _ in range(sentence_count))


def assert_matches_ud_scorer(gold, system):
    """Compare the word pairs through XPOS, set to the aligned system index, since the scorer exposes only counts."""
    result = align_corpora(parse_conllu(gold, "gold"), parse_conllu(system, "system"))
    gold_data, system_data = (udeval.load_conllu(io.StringIO(text), "", {}) for text in (gold, system))
    for word, system_index in zip(gold_data.words, result.system_indices.tolist(), strict=True):
        word.columns[udeval.XPOS] = system_index
    for number, word in enumerate(system_data.words):
        word.columns[udeval.XPOS] = number
    official = udeval.evaluate(gold_data, system_data)

    assert official["Words"].correct == official["XPOS"].correct == (result.system_indices >= 0).sum()
    for name, units in (("tokens", result.tokens), ("sentences", result.sentences)):
        spans = {(span.start, span.end) for span in getattr(system_data, name)}
        ends = {end for _, end in spans}
        assert units.same_span.tolist() == [(span.start, span.end) in spans for span in getattr(gold_data, name)]
        assert units.same_end.tolist() == [span.end in ends for span in getattr(gold_data, name)]
        assert units.same_span.sum() == official[name.title()].correct
        assert len(units.system_end_indices) == official[name.title()].system_total


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("resplit", [0.0, 0.05, 0.3, 0.9])
def test_equals_the_official_scorer_in_any_script(script, resplit):
    for seed in range(3):
        text = build_conllu(generate_text(random.Random(seed), SCRIPTS[script], 60))
        system = perturb_conllu(text, seed, resplit=resplit)
        assert_matches_ud_scorer(text, system)
        assert_matches_ud_scorer(
            perturb_conllu(perturb_conllu(text, seed + 10, resplit=resplit), seed + 20, resplit=resplit), system
        )


@pytest.mark.parametrize("name", ["ewt:test", "gsd:test"])
def test_equals_the_official_scorer_on_treebanks(mirror, name):
    text = format_conllu(read_corpus(name))
    assert_matches_ud_scorer(text, perturb_conllu(text, 1))
    assert_matches_ud_scorer(perturb_conllu(text, 2, resplit=0.2), perturb_conllu(text, 3, resplit=0.2))


def test_perturbation_is_seeded_and_changes_breaks_and_labels():
    text = build_conllu("\n".join(f"{FILLER} zum=zu+dem" for _ in range(50))).replace(
        "tea\t_\tX\tX\t_", "tea\ttea\tN\tN\tCase=Acc"
    )
    assert perturb_conllu(text, 1) == perturb_conllu(text, 1) != perturb_conllu(text, 2)
    assert perturb_conllu(text, 1, resplit=0, relabel=0) == text
    gold_data, system_data = (
        udeval.load_conllu(io.StringIO(conllu_text), "", {})
        for conllu_text in (text, perturb_conllu(text, 1, resplit=0.2))
    )
    official = udeval.evaluate(gold_data, system_data)
    assert all(0.5 < official[name].f1 < 1 for name in ("Tokens", "Sentences", "Words"))
    assert all(0.5 < official[name].aligned_accuracy < 1 for name in ("UPOS", "XPOS", "UFeats", "UAS", "LAS"))


def build_overlap_chain(token_count):
    """Return two analyses of one text, in which every multiword token overlaps two of the other analysis."""
    rng = random.Random(0)
    words = rng.choices("abcdefghijklmnopqrstuvwxyz", k=2 * token_count)

    def format_multiword_tokens(forms):
        return " ".join(
            f"{first}{second}={first}+{second}" for first, second in zip(forms[::2], forms[1::2], strict=True)
        )

    return format_multiword_tokens(words), f"{words[0]} {format_multiword_tokens(words[1:-1])} {words[-1]}"


def test_a_chain_of_overlapping_multiword_tokens_equals_the_official_scorer():
    gold, system = build_overlap_chain(150)
    assert_matches_ud_scorer(build_conllu(gold), build_conllu(system.replace("=a+", "=e+").replace("+b", "+b+c")))


def test_chain_beyond_exact_limit_leaves_only_differing_words_unaligned():
    gold, system = build_overlap_chain(3 * MAX_EXACT_LENGTH)
    result = align_texts(gold, system.replace("=a+", "=ä+"))
    words = re.findall("[=+](.)", gold)
    differs = [form == "a" and number % 2 and number < len(words) - 1 for number, form in enumerate(words)]
    assert (result.system_indices < 0).sum() == sum(differs)


@pytest.mark.parametrize(
    ("gold", "system", "expected_indices", "repairs"),
    [
        ('Say " moo " .', "Say `` moo '' .", [0, 1, 2, 3, 4], 2),
        ("„ Ja “ – gut …", '" Ja " -- gut ...', [0, 1, 2, 3, 4, 5], 4),
        ("( a ) [ b ] { :-)", "-LRB- a -RRB- -LSB- b -RSB- -LCB- :--RRB-", list(range(8)), 6),
        ("see http://example.org/a/long/path 👩\u200d💻", "see <url> ?", [0, 1, 2], 2),
        ("so are we gon na go to the lake ?", "so are we going to go to the lake ?", list(range(10)), 2),
        ("1/2 & 3*4", "1\\/2 &amp; 3\\*4", [0, 1, 2], 3),
        ("schön 한국어 Việt", unicodedata.normalize("NFD", "schön 한국어 Việt"), [0, 1, 2], 3),
        ("\ufeffDie Gieß\u00adkanne tropft ❤\ufe0f", "Die Gießkanne tropft ❤", [0, 1, 2, 3], 3),
        ("Die Kanne", "\ufeffDie Kanne", [0, 1], 1),
        ("Die Kanne", "\ufeff Die Kanne", [1, 2], 0),
        ("Die \u00ad Kanne", "Die Kanne", [0, -1, 1], 0),
        ("STRASSE ΟΔΟΣ Weg", "straße οδος weg", [0, 1, 2], 3),
        ("gut :~) so", "gut :) so", [0, 1, 2], 1),
        ("gut : ) so", "gut :) so", [0, -1, -1, 2], 0),
        ("a \u200b b", "a b", [0, -1, 1], 0),
        ("I do n't go", "I do not go", [0, 1, 2, 3], 1),
        ("I ca n't go", "I can not go", [0, 1, 2, 3], 2),
        ("I wo n't", "I will not", [0, 1, 2], 2),
        ("I don't=do+n't go", "I do not go", [0, 1, 2, 3], 1),
        ("I won't=wo+n't go", "I will not go", [0, 1, 2, 3], 2),
        ("I don’t=do+n’t go", "I do n't go", [0, 1, 2, 3], 1),
        ("I don’t=do+n’t go", "I don 't go", [0, -1, -1, 3], 0),
        ("I do n't 😀 go", "I don 't ? go", [0, -1, -1, 3, 4], 1),
        ("so 😀 👩\u200d💻 😀 nett", "so ? ??? ? nett", [0, 1, 2, 3, 4], 3),
        ("👩\u200d💻 😀", "? ??", [0, 1], 2),
        ("Er sagt да нет да und geht", "Er sagt ?? ??? ?? und geht", list(range(7)), 3),
        ("I met Yusuf Okonkwo Li", "I met <unk> <unk> <unk>", list(range(5)), 3),
        ("schöne Grüße", "sch?ne Gr??e", [0, 1], 2),
        ("see http://example.org/a/long/path/to/some/page.html", "see <url>", [0, 1], 1),
        ("E - Mail _ an - mich", "E Mail an mich", [0, -1, 1, -1, 2, -1, 3], 0),
        ("- ja - 😀 -", "ja ?", [-1, 0, -1, 1, -1], 1),
        ("eine E-Mail kam", "eine E Mail kam", [0, -1, 3], 0),
        ("Ein- und Ausgang", "Ein und Ausgang", [0, 1, 2], 1),
        ("“ New York ” calls", '" NewYork " calls', [0, -1, -1, 2, 3], 2),
        ("toll😀 oder nicht", "toll ? oder nicht", [-1, 2, 3], 0),
        ("one two three four", "one three four", [0, -1, 1, 2], 0),
        ("one three four", "one two three four", [0, 2, 3], 0),
        ("Wir zum=zu+dem Markt", "Wir zu dem Markt", [0, 1, 2, 3], 0),
        ("Wir zu dem Markt", "Wir zum=zu+dem Markt", [0, 1, 2, 3], 0),
        ("zum=zu+dem oder zum=zu+dem Tor", "zum oder zu dem Tor", [-1, -1, 1, 2, 3, 4], 0),
        ("zum=zu+dem zum=zu+dem", "zum zu dem", [-1, -1, 1, 2], 0),
        ("😀 im=in+dem Mai - Regen", "? in dem MaiRegen", [0, 1, 2, -1, -1, -1], 1),
        ("vai ao=a+o o=a+o mar 😀", "vai a o a o mar ?", list(range(7)), 1),
    ],
)
@pytest.mark.parametrize("context", ["", FILLER])
def test_aligns_through_rewritten_forms(gold, system, expected_indices, repairs, context):
    result = align_texts(f"{context} {gold} {context}".strip(), f"{context} {system} {context}".strip())
    margin = len(context.split())
    assert result.system_indices[margin : margin + len(expected_indices)].tolist() == [
        index + margin if index >= 0 else -1 for index in expected_indices
    ]
    assert (result.system_indices < 0).sum() == expected_indices.count(-1)
    assert (result.repair_count, result.missing_count, result.sentences.same_span.tolist()) == (repairs, 0, [True])


@pytest.mark.parametrize(
    ("gold", "system", "rows"),
    [
        ("Wir zum=zu+dem Markt", "Wir zum Markt", [[1, 2, 1, 1]]),
        ("Wir zum Markt", "Wir zum=zu+dem Markt", [[1, 1, 1, 2]]),
        ("Wir zum Markt im Mai", "Wir zu dem Markt in dem Mai", [[1, 1, 1, 2], [3, 1, 4, 2]]),
        ("Wir zu dem Markt", "Wir zum Markt", [[1, 2, 1, 1]]),
        ("Im=In+dem Mai zum", "im Mai zu dem", [[0, 2, 0, 1], [3, 1, 2, 2]]),
        ("il parle du pain au four", "il parle de le pain à le four", [[2, 1, 2, 2], [4, 1, 5, 2]]),
        ("do no na casa", "de o em o em a casa", [[0, 1, 0, 2], [1, 1, 2, 2], [2, 1, 4, 2]]),
        ("Wir zum=zu+dem Markt", "Wir zu dem Markt", []),
        ("Wir zum=zu+dem Markt", "Wir zum=zu+der Markt", []),
        ("eine E-Mail 12~000 toll😀", "eine E Mail 12 000 toll ?", []),
    ],
)
def test_reports_contractions(gold, system, rows):
    result = align_texts(gold, system)
    assert result.contractions.shape == (len(rows), 4)
    assert result.contractions.tolist() == rows
    assert result.repair_count == 0


def test_word_indices_and_unit_alignments():
    result = align_texts("Rund 12~000 zum=zu+dem Tor\nNew York ruft", "Rund 12 000 zum\nTor NewYork ruft")
    assert result.system_indices.tolist() == [0, -1, -1, -1, 4, -1, -1, 6]
    assert result.gold_indices.tolist() == [0, 1, 1, 2, 4, 5, 7]
    assert result.tokens.gold_end_indices.tolist() == [0, 1, 3, 4, 5, 6, 7]
    assert result.tokens.system_end_indices.tolist() == [0, 1, 1, 3, 4, 6, 7]
    assert result.tokens.same_span.tolist() == [True, False, True, True, False, False, True]
    assert result.tokens.same_end.tolist() == [True, True, True, True, False, True, True]
    assert (result.sentences.gold_end_indices.tolist(), result.sentences.system_end_indices.tolist()) == (
        [4, 7],
        [3, 7],
    )
    assert (result.sentences.same_span.tolist(), result.sentences.same_end.tolist()) == ([False, False], [False, True])


def test_deleted_token_affects_no_other_token_or_sentence():
    result = align_texts("Ja gut -\n- Nein danke", "Ja gut\nNein danke")
    assert result.tokens.same_span.tolist() == result.tokens.same_end.tolist() == [True, True, False, False, True, True]
    assert result.sentences.same_span.tolist() == [True, True]


def rewrite_form(rng, form):
    return rng.choice([form.upper(), f"{form[:-1]}?", f"{form}\u00ad", f"{form[0]}x{form[1:]}", f"{form}s"])


@pytest.mark.parametrize("alphabet", ["abcdefghiklmnoprstu", "абвгдежзиклмнопрст", "我们的是在了不和有大这主中人上为"])
@pytest.mark.parametrize("seed", range(3))
def test_rewritten_forms_preserve_alignment_under_retokenisation(alphabet, seed):
    rng = random.Random(seed)
    text = build_conllu(re.sub("[~\u00a0\u3000]", "", generate_text(rng, alphabet, 150, max_word_length=8)))
    gold, system = parse_conllu(text, "gold"), parse_conllu(perturb_conllu(text, seed, resplit=0.05).lower(), "system")
    before = align_corpora(gold, system)
    forms = system.column("form").to_pylist()
    gold_data, system_data = (set(iter_multiword_indices(side)) for side in (gold, system))
    single_word_indices = [
        system_index
        for gold_index, system_index in enumerate(before.system_indices.tolist())
        if system_index >= 0 and gold_index not in gold_data and system_index not in system_data
    ]
    for word in rng.sample(single_word_indices, len(single_word_indices) // 20):
        forms[word] = rewrite_form(rng, forms[word])
    after = align_corpora(gold, system.with_words(form=forms))
    assert after.system_indices.tolist() == before.system_indices.tolist()
    assert after.sentences.same_span.tolist() == before.sentences.same_span.tolist()
    assert after.repair_count == sum(
        first != second for first, second in zip(forms, system.column("form").to_pylist(), strict=True)
    )


def iter_multiword_indices(corpus):
    for first, length in enumerate(corpus.column("token_length").to_pylist()):
        yield from range(first, first + (length or 0))


@pytest.mark.parametrize("name", ["ewt:test", "gsd:test"])
def test_syntactic_words_with_penn_escapes_align_completely(mirror, name):
    def escape_form(form):
        form = {"n't": "not", '"': "``", "(": "-LRB-", ")": "-RRB-", "&": "&amp;"}.get(form, form)
        return form.encode("ascii", "replace").decode()

    gold = read_corpus(name)
    result = align_corpora(
        gold, build_in_memory_corpus([[escape_form(form) for form in sentence] for sentence in gold.by_sentence()])
    )
    assert result.system_indices.tolist() == list(range(gold.n_words))
    assert result.repair_count == sum(escape_form(form) != form for form in gold.column("form").to_pylist())
    assert result.sentences.same_span.all()


def test_rewritten_dash_preserves_boundaries_of_recorded_segmenters(mirror):
    def read_sentences(path):
        return [line.split() for line in path.read_text("utf-8").split("\n") if line.strip()]

    def compute_end_offsets(sentences):
        return set(np.cumsum([len(form) for sentence in sentences for form in sentence]).tolist())

    (data,) = mirror.glob("rubcompling/konvens2019/*/data")
    gold = read_sentences(data / "gold/balanced/tokens/wikipedia.txt")
    outputs = [read_sentences(path) for path in data.glob("system/*/tokens/wikipedia_tokens.txt")]
    assert len(outputs) == 7
    for system in outputs:
        result = align_corpora(build_in_memory_corpus(gold), build_in_memory_corpus(system))
        assert result.tokens.same_end.sum() == len(compute_end_offsets(gold) & compute_end_offsets(system))
        assert result.repair_count <= 1


def test_truncated_output_is_rejected_with_both_locations():
    gold = build_conllu("The kettle sings .\nTea follows .").replace("\n\n1", "\n\n# sent_id = s2\n1")
    with pytest.raises(BenchkitError) as error_info:
        align_corpora(
            parse_conllu(gold, "gold.conllu"), parse_conllu(build_conllu("The kettle sings .\nTea"), "system.conllu")
        )
    assert str(error_info.value).splitlines() == [
        "The output is truncated: gold.conllu, line 8 (sentence s2, 'follows') comes after "
        "the end of system.conllu after line 6.",
        "  gold:   The kettle sings . Tea >>> follows .",
        "  output: The kettle sings . Tea >>> (the end)",
        "Run the tool again, or pass --incomplete to score it anyway, with the missing words counted as wrong.",
    ]


@pytest.mark.parametrize(
    ("system", "expected_indices", "missing"),
    [
        ("We do n't go zum=zu+dem 😀 market today", [0, 1, 2, 3, 4, 5, 6, 7, 8], 1),
        ("We do n't go zu dem 😀 mar", [0, 1, 2, 3, 4, 5, 6], 2),
        ("We do n't go zu dem ?", [0, 1, 2, 3, 4, 5, 6], 3),
        ("We do n't go zu dem", [0, 1, 2, 3, 4, 5], 4),
        ("We do n't go zu", [0, 1, 2, 3, 4], 5),
        ("We do not go", [0, 1, 2, 3], 6),
        ("We do not", [0, 1, 2], 7),
        ("we", [0], 9),
    ],
)
def test_incomplete_output_is_aligned_up_to_its_end(system, expected_indices, missing):
    gold = "We do n't go zum=zu+dem 😀 market today ."
    with pytest.raises(BenchkitError, match="--incomplete"):
        align_texts(gold, system)
    result = align_texts(gold, system, incomplete=True)
    assert result.system_indices.tolist() == expected_indices + [-1] * (10 - len(expected_indices))
    assert result.missing_count == missing


def test_empty_output_counts_as_truncated():
    with pytest.raises(BenchkitError, match=r"gold, word 1 \(sentence 1, 'Tea'\) .* the output, which is empty"):
        align_corpora(build_in_memory_corpus([["Tea", "."]]), build_in_memory_corpus([]))
    result = align_corpora(build_in_memory_corpus([["Tea", "."]]), build_in_memory_corpus([]), incomplete=True)
    assert (result.system_indices.tolist(), result.missing_count) == ([-1, -1], 2)


def test_missing_sentence_is_rejected_with_both_locations():
    with pytest.raises(BenchkitError) as error_info:
        align_texts("The kettle sings .\nTea follows soon .\nWe drink it .", "The kettle sings .\nWe drink it .")
    assert str(error_info.value).splitlines()[:3] == [
        "system.conllu, line 6 (sentence 2, 'We') differs from gold.conllu, line 6 (sentence 2, 'Tea'): "
        "words are missing.",
        "  gold:   The kettle sings . >>> Tea follows soon . We drink",
        "  output: The kettle sings . >>> We drink it .",
    ]


@pytest.mark.parametrize("incomplete", [False, True])
@pytest.mark.parametrize(
    ("gold", "system"),
    [
        (f"{FILLER}\nThanks .\n{FILLER}", f"{FILLER}\n{FILLER}"),
        (f"{FILLER}\n{FILLER}", f"{FILLER}\nThanks .\n{FILLER}"),
        (f"Tea follows .\n{FILLER}", FILLER),
        (FILLER, f"{FILLER}\nTea follows ."),
        (FILLER, "\n".join([FILLER] * 30)),
        (FILLER, FILLER.replace("every morning ", "")),
        (f"{FILLER}\nTea follows .\n{FILLER}", f"{FILLER}\nDogs bark .\n{FILLER}"),
        (f"{FILLER}\nRain fell on the town all day .", f"{FILLER}\nMy uncle bought six green chairs today ."),
        (f"{FILLER}\nhahaha\n{FILLER}", f"{FILLER}\nThat was the best steak I have ever had\n{FILLER}"),
        ("Is noon good ?\nLunch is fine .\nI'm=I+'m free any day", "Is noon good ?\nI 'm free any day"),
        ("The kettle sings .", "A dog barks ."),
        ("Hello .", "Goodbye ."),
        ("1 2 3", "4 5 6"),
        ("w1 w2 w3 w4 w5 w6 w7 w8", "w2 w4 w6 w8 w1 w3 w5 w7"),
        ("我们 在 这里", "他 不 知道"),
    ],
    ids=lambda text: text.replace(FILLER, "...")[:30],
)
def test_different_text_is_rejected(gold, system, incomplete):
    with pytest.raises(BenchkitError, match=r"system\.conllu.* line \d+.* differs from .*gold\.conllu.* line \d+"):
        align_texts(gold, system, incomplete=incomplete)


@pytest.mark.parametrize("seed", range(20))
def test_reordered_words_are_rejected(seed):
    rng = random.Random(seed)
    gold, system = (
        build_in_memory_corpus([rng.choices(FILLER.split(), k=10) for _ in range(seed * 10 + 1)]) for _ in range(2)
    )
    with pytest.raises(BenchkitError, match="differs from"):
        align_corpora(gold, system, incomplete=True)


def test_sentence_of_100_000_words_is_aligned():
    forms = [f"w{number}" for number in range(100_000)]
    system = [*forms[:50_000], forms[50_000] + forms[50_001], *forms[50_002:-1], "w9999?"]
    result = align_corpora(build_in_memory_corpus([forms]), build_in_memory_corpus([system]))
    assert result.system_indices.tolist() == [*range(50_000), -1, -1, *range(50_001, 99_999)]
    assert result.repair_count == 1
