"""Tests of the learned, column and program normalisers, and of pattern rules."""

import copy
import gzip
import json
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

import benchkit
from benchkit import BenchkitError
from benchkit.labels.rules import load_rules
from benchkit.normalisation.interface import ColumnNormaliser
from benchkit.normalisation.learned import LearnedNormaliser
from benchkit.normalisation.pairs import Pairs, count_modern_words, read_modern_words, read_pairs
from benchkit.normalisation.patterns import PatternSet
from benchkit.normalisation.program import ProgramNormaliser
from benchkit.progress import ignore_progress

OLD = ["vnd ſein Theil bleybt", "zwey Thuͤren vnd drey Thaler", "er ſagt / das er bey vns iſt", "das Thier ſchreyt"]
NEW = ["und sein Teil bleibt", "zwei Türen und drei Taler", "er sagt / dass er bei uns ist", "das Tier schreit"]
WORDS = Counter({"Freiheit": 5, "Theater": 3, "Hobby": 2, "für": 9, "Tal": 2})


def split_sentences(*sentences):
    return [sentence.split() for sentence in sentences]


def read_words(file):
    [source] = read_modern_words(file, None, "utf-8", ignore_progress)
    return count_modern_words(source) if isinstance(source, benchkit.Corpus) else source


def load_patterns(tagset, file=None):
    patterns = PatternSet(file, load_rules())
    patterns.validate_tagsets([tagset])
    return patterns.compile_patterns(tagset)


PAIRS = Pairs(split_sentences(*OLD) * 3, split_sentences(*NEW) * 3)


def write_file(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


@pytest.fixture(scope="module")
def normaliser():
    return LearnedNormaliser.train(PAIRS, WORDS)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("vnd zwey Thaler", "und zwei Taler"),  # the lexicon
        ("Vnd VND", "Und UND"),
        ("vnd fuͤr Freyheit Thal", "und für Freiheit Tal"),  # edits and the word list
        ("vnd Theater Hobby", "und Theater Hobby"),
        ("vnd 1650 @theyl www.they.de ½ 😀", "und 1650 @theyl www.they.de ½ 😀"),
        ("ſagt / das er", "sagt / dass er"),  # neighbours
        ("vnd das Thier", "und das Tier"),
        ("sagt / das er", "sagt / das er"),  # no evidence of old spelling in the sentence
    ],
)
def test_normalise_returns_expected_spellings(normaliser, old, new):
    assert normaliser.normalise(split_sentences(old)) == split_sentences(new)


def test_normalise_preserves_word_count_for_edge_cases(normaliser):
    edge_cases = [[], ["", " ", "\u0364", "a\tb", "İ", "y" * 10_000, "\U0010ffff", "h", "vnd"], []]
    assert list(map(len, normaliser.normalise(edge_cases))) == [0, 9, 0]
    with pytest.raises(BenchkitError, match="not strings"):
        normaliser.normalise(["vnd zwey"])


def test_save_is_deterministic_and_load_validates_the_file(normaliser, tmp_path):
    normaliser.save(tmp_path / "a")
    LearnedNormaliser.train(PAIRS, dict(reversed(WORDS.items()))).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    text = split_sentences(*OLD, "vnd fuͤr Freyheit")
    assert LearnedNormaliser.load(tmp_path / "a").normalise(text) == normaliser.normalise(text)
    assert copy.deepcopy(normaliser).normalise(text) == normaliser.normalise(text)
    with pytest.raises(BenchkitError, match="exists"):
        normaliser.save(tmp_path / "a")

    saved_bytes = (tmp_path / "a").read_bytes()
    content = json.loads(gzip.decompress(saved_bytes))
    for invalid_content, message in (
        (json.dumps(content | {"format_version": 3}).encode(), "format 3"),
        (json.dumps(content | {"words": {"a": 0}}).encode(), "damaged"),
        (b"\x80\x04N.", "not a saved normaliser"),
        (saved_bytes[:100], "cannot be read"),
    ):
        (tmp_path / "b").write_bytes(invalid_content)
        with pytest.raises(BenchkitError, match=message):
            LearnedNormaliser.load(tmp_path / "b")


def test_reversed_pairs_add_a_copy_in_old_spelling(tmp_path):
    corpus = benchkit.read_corpus(write_file(tmp_path / "t.tsv", "zwei\tCARD\nTaler\tNN\n"))
    combined = LearnedNormaliser.train(PAIRS.reversed(), every_sentence=True).with_respelled_copy(corpus)
    assert combined.by_sentence() == split_sentences("zwei Taler", "zwey Thaler")
    assert combined.by_sentence("xpos") == split_sentences("CARD NN", "CARD NN")


def test_normaliser_outperforms_lookup_on_ridges(mirror):
    pairs, dev = read_pairs("ridges"), read_pairs("ridges:dev")
    lookup = {old: new for (old, new), _ in reversed(pairs.count_pairs().most_common())}
    pair_counts = Pairs(LearnedNormaliser.train(pairs).normalise(dev.old), dev.new).count_pairs()
    lookup_correct_count = sum(count for (old, new), count in dev.count_pairs().items() if lookup.get(old, old) == new)
    assert (
        sum(count for (predicted, new), count in pair_counts.items() if predicted == new) > 1.04 * lookup_correct_count
    )


def test_files_that_share_text_with_gold_are_excluded(mirror):
    shared_word_count = 30727 + 24522 + 17819 + 32040
    assert sum(map(len, read_pairs("dta", scored_on="dta-gold").old)) == 388924 - shared_word_count


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "vnd\tund\nTheil\tTeil\n\nin\tin\n"),
        ("a.txt", "\ufeffvnd\tund \r\nTheil\tTeil\t\r\n\r\nin\t\r\n"),
        ("a.tsv", "form\tnorm\nvnd\tund\nTheil\tTeil\n\nin\t_\n"),
        ("a.csv", "form;norm\nvnd;und\nTheil;Teil\n;\nin;\n"),
        ("a.conllup", "# global.columns = ID FORM NORM\n1\tvnd\tund\n2\tTheil\tTeil\n\n1\tin\t_\n"),
    ],
)
def test_read_pairs_accepts_supported_formats(tmp_path, name, text):
    assert read_pairs(write_file(tmp_path / name, text)) == Pairs(
        split_sentences("vnd Theil", "in"), split_sentences("und Teil", "in")
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("der\tART\nHund\tNN\n", "does not hold spellings"),
        ("vnd\tund\nTheil\tTeil\tNN\nin\tin\n", "line 2"),
        ("vnd und\n", "no pairs"),
    ],
)
def test_read_pairs_rejects_files_without_pairs(tmp_path, text, message):
    with pytest.raises(BenchkitError, match=message):
        read_pairs(write_file(tmp_path / "a.txt", text))


@pytest.mark.parametrize(
    "text",
    [
        "und\t2\nTeil\t1\n",
        "Wort;Zahl\nund;2\nTeil;1\n",
        "  2 und\r\n  1 Teil\r\n",
        "und\nTeil\nund\n",
        "und\tKON\nTeil\tNN\nund\tKON\n",
    ],
)
def test_word_list_formats_are_parsed(tmp_path, text):
    assert read_words(write_file(tmp_path / "a.txt", text)) == {"und": 2, "Teil": 1}


def test_ambiguous_frequency_is_rejected(tmp_path):
    with pytest.raises(BenchkitError, match="line 1"):
        read_words(write_file(tmp_path / "a.txt", "und\t1.500\nTeil\t3\n"))


def test_column_normaliser_returns_stored_spellings(tmp_path):
    text = "form\tnorm\nein\teine\n\nein\teinen\n\niſts\tist es\nſo\tso\nda\t_\n"
    corpus = benchkit.read_corpus(write_file(tmp_path / "a.tsv", text))
    column = ColumnNormaliser(corpus)
    assert column.respell(corpus).by_sentence() == split_sentences("eine", "einen", "iſts so da")
    assert column.normalise(split_sentences("iſts ſo da")) == split_sentences("iſts so da")
    with pytest.raises(BenchkitError, match="no sentence 'ſo'"):
        column.normalise(split_sentences("ſo"))
    with pytest.raises(BenchkitError, match="no spellings"):
        ColumnNormaliser(corpus.without_labels())


def create_program_normaliser(line, **options):
    code = "import sys\nsys.stdin.reconfigure(encoding='latin-1'); sys.stdout.reconfigure(encoding='latin-1')\n"
    code += f"for word in sys.stdin.read().split('\\n')[:-1]:\n    print(word and ({line}))"
    return ProgramNormaliser([sys.executable, "-S", "-c", code, "; echo $HOME"], **options)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize("line", ["word.replace('y', 'i')", "word + '\\t' + word.replace('y', 'i')"])
def test_program_normaliser_parses_output(line, encoding):
    sentences = [["bey", "New Jork", "$(x)"], [], ["ſey", "für"]]
    assert create_program_normaliser(line, encoding=encoding).normalise(sentences) == [
        ["bei", "New Jork", "$(x)"],
        [],
        ["ſei", "für"],
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("word * (word != 'b')", "1 predictions for 2"),
        ("sys.exit(3)", "status 3"),
        ("'x\\ty'", "expected the word 'a'"),
    ],
)
def test_program_failure_raises_error(line, message):
    with pytest.raises(BenchkitError, match=message):
        create_program_normaliser(line).normalise([["a", "b"]])


def test_command_must_be_an_executable_argument_list():
    with pytest.raises(BenchkitError, match="list of arguments"):
        ProgramNormaliser("cat | sort")
    with pytest.raises(BenchkitError, match="cannot be started"):
        ProgramNormaliser(["no-such-normaliser"]).normalise([["a"]])


@pytest.mark.parametrize(
    ("tagset", "tags"),
    [
        ("stts-ibk", "URL EML ADR HST EMOASC EMOIMG"),
        ("stts", "XY XY NE XY XY XY"),
        ("stts-tiger", "XY XY NE XY XY XY"),
        ("penn", "ADD ADD ADD ? NFP NFP"),
        ("upos", "PROPN PROPN PROPN X SYM SYM"),
    ],
)
def test_default_patterns_assign_expected_tags(tagset, tags):
    forms = split_sentences(
        "https://example.org/a?b=1 a.b@example.org @anna_1 #Köln :-)) 👍🏽", "@ # #1 : ) 8) z.B. km/h x 3:0 D"
    )
    actual_tags = load_patterns(tagset).override_tags(forms, [["?"] * 6, [None] * 11])
    assert actual_tags == [tags.split(), [None] * 11]


def test_allowed_alternative_tag_is_not_overridden():
    assert load_patterns("upos").override_tags(split_sentences("@a @b"), split_sentences("X VERB")) == split_sentences(
        "X PROPN"
    )


def test_documented_pattern_file_assigns_expected_tags(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "improving.md").read_text(encoding="utf-8")
    [block] = (block for block in re.findall("```toml\n(.*?)```", page, re.DOTALL) if "[[pattern]]" in block)
    file = write_file(tmp_path / "custom.toml", block)
    assert load_patterns("stts-ibk", file).override_tags(
        split_sentences("URL12 :) a"), split_sentences("NN NN NN")
    ) == split_sentences("URL EMOASC NN")


@pytest.mark.parametrize(
    ("form", "tags", "message"),
    [
        ("(", 'stts = "XY"', "not a valid regular expression"),
        ("#a", 'stts = "XY"', "empty word"),
        ("a", 'sttz = "XY"', "Did you mean 'stts'"),
        ("a", 'stts = "URL"', "no tag 'URL'"),
        ("a", 'penn = "ADD"', "No pattern"),
    ],
)
def test_invalid_pattern_file_is_rejected(tmp_path, form, tags, message):
    file = write_file(tmp_path / "custom.toml", f"[[pattern]]\nname = 'a'\nform = '{form}'\ntags = {{ {tags} }}\n")
    with pytest.raises(BenchkitError, match=message):
        load_patterns("stts", file)
