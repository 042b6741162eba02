"""Training data excludes gold's text and follows gold's tagset and contractions."""

import pytest
from samples import ENGLISH, GERMAN, OTHER_GERMAN, get_score_counts, make_word_tagger, write_conllu_text, write_vertical

import benchkit
from benchkit.datasets.gold import load_gold
from benchkit.datasets.training import add_training
from benchkit.labels.rules import load_rules
from benchkit.progress import ignore_progress
from benchkit.schema.config import DataConfig


def load_dataset(gold, *train, **options):
    config, rules = DataConfig(**options), load_rules()
    [dataset] = load_gold([gold], config, rules, ignore_progress)
    return add_training(dataset, train, config, rules, ignore_progress)


def format_tagged_sentences(corpus):
    pairs = zip(corpus.by_sentence(), corpus.by_sentence("xpos"), strict=True)
    return [" ".join(map("/".join, zip(*pair, strict=True))) for pair in pairs]


def test_only_long_gold_sentences_are_removed(tmp_path):
    train = write_vertical(tmp_path / "train.tsv", [GERMAN[0], GERMAN[1], *OTHER_GERMAN])
    training = load_dataset(write_vertical(tmp_path / "gold.tsv", GERMAN), train).training
    assert format_tagged_sentences(training.data[0].corpus) == [GERMAN[1], *OTHER_GERMAN]
    assert training.record.removed_sentences == 1


def test_duplicate_gold_document_is_removed_entirely(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", GERMAN)
    training = load_dataset(gold, write_vertical(tmp_path / "all.tsv", GERMAN + OTHER_GERMAN)).training
    assert format_tagged_sentences(training.data[0].corpus) == OTHER_GERMAN
    with pytest.raises(benchkit.BenchkitError, match="Nothing is left of the training data"):
        load_dataset(gold, gold)


SPLIT_CONTRACTIONS = (
    "1-2 Im\n1 In _ _ APPR\n2 dem _ _ ART\n3 Wald _ _ NN\n4-5 gibts\n4 gibt _ _ VVFIN\n5 s _ _ PPER\n6 Pilze _ _ NN"
)


def test_training_data_follows_gold_contractions(tmp_path):
    split = write_conllu_text(tmp_path / "split.conllu", SPLIT_CONTRACTIONS)
    joined = write_vertical(tmp_path / "joined.tsv", ["Zum/APPRART Glück/NN gehts/VVPPER"])
    assert format_tagged_sentences(load_dataset(joined, split).training.data[0].corpus) == [
        "Im/APPRART Wald/NN gibts/VVFIN Pilze/NN"
    ]
    assert format_tagged_sentences(load_dataset(split, joined).training.data[0].corpus) == [
        "Zu/APPR dem/ART Glück/NN geht/VVFIN s/PPER"
    ]


def test_gold_contractions_can_be_joined_or_split(tmp_path):
    split, joined = (
        write_conllu_text(tmp_path / "split.conllu", SPLIT_CONTRACTIONS),
        write_vertical(tmp_path / "joined.tsv", GERMAN[:1]),
    )
    assert format_tagged_sentences(load_dataset(split, contractions="join").text.corpus) == [
        "Im/APPRART Wald/NN gibts/VVPPER Pilze/NN"
    ]
    assert (
        "in/APPR dem/ART Garten/NN"
        in format_tagged_sentences(load_dataset(joined, contractions="split").text.corpus)[0]
    )


def test_pretrained_tagger_receives_joined_contractions(tmp_path):
    tagger = make_word_tagger("knowing", lambda word: {"Im": "APPRART"}.get(word, "NN"), tagset="stts")
    run = benchkit.run(tagger, write_conllu_text(tmp_path / "split.conllu", SPLIT_CONTRACTIONS), trials=1)
    assert (get_score_counts(run, variant="raw"), get_score_counts(run)) == ((2, 6), (4, 6))


def test_finer_training_tagset_is_converted_and_coarser_is_kept(tmp_path):
    fine = write_vertical(tmp_path / "fine.tsv", ["Das/PDS ist/VAFIN halt/PTKMA so/ADV :)/EMOASC"])
    plain = write_vertical(tmp_path / "plain.tsv", GERMAN)
    assert format_tagged_sentences(load_dataset(plain, fine).training.data[0].corpus) == [
        "Das/PDS ist/VAFIN halt/ADV so/ADV :)/XY"
    ]
    assert (load_dataset(fine, plain).training.tagset, load_dataset(plain, fine).training.tagset) == ("stts", "stts")


def test_unrelated_training_tagset_is_rejected(tmp_path):
    custom_corpus = write_vertical(tmp_path / "own.tsv", ["Egy/Tf kutya/Nc ugat/Vm"])
    with pytest.raises(benchkit.BenchkitError, match="no rules convert between these tagsets"):
        load_dataset(write_vertical(tmp_path / "gold.tsv", GERMAN), custom_corpus)


def test_training_data_in_other_language_is_rejected(tmp_path):
    with pytest.raises(benchkit.BenchkitError, match="is in 'en', and gold in 'de'"):
        load_dataset(write_vertical(tmp_path / "gold.tsv", GERMAN), write_vertical(tmp_path / "english.tsv", ENGLISH))


def test_unknown_words_are_defined_by_training_data_for_every_system(tmp_path):
    gold, train = write_vertical(tmp_path / "gold.tsv", GERMAN), write_vertical(tmp_path / "train.tsv", OTHER_GERMAN)
    run = benchkit.run(["baseline", make_word_tagger("nouns", lambda word: "NN")], gold, train, trials=1)
    assert get_score_counts(run, "baseline", slice="vocabulary=known") == (12, 12)
    assert get_score_counts(run, "nouns", slice="vocabulary=unknown") == (3, 10)


def test_cross_validation_keeps_documents_whole_and_is_ranked_separately(tmp_path):
    for number in range(7):  # each document has a unique word and tag, which a model can learn only through a leak
        write_vertical(
            tmp_path / "gold" / f"{number}.tsv", [f"a/Z w{number}/T{number} a/Z", f"w{number}/T{number} a/Z"]
        )
    run = benchkit.run(["baseline", make_word_tagger("fixed", lambda word: "Z")], tmp_path / "gold", trials=1)
    training = run.gold().training
    assert (training.folds, training.folded_by) == (5, "documents")
    assert (get_score_counts(run, "baseline"), get_score_counts(run, "baseline", slice="vocabulary=unknown")) == (
        (21, 35),
        (0, 14),
    )
    assert run.ranking()[["group", "rank"]].to_numpy().tolist() == [["main", 1], ["cross-validated", 1]]
    assert "`--train` names a larger corpus" in benchkit.markdown_report(run)


def test_single_sentence_cannot_be_cross_validated(tmp_path):
    run = benchkit.run("all", write_vertical(tmp_path / "gold.tsv", GERMAN[:1]), trials=1, steps="tag")
    assert "too small to cross-validate" in run.gold().left_out["hmm"]


@pytest.mark.parametrize(
    ("gold", "parts"),
    [
        ("konvens2019", ["pcc x3", "gsd x3", "empirist:train x3", "dta in modern spelling"]),
        ("empirist", ["pcc x3", "gsd x3", "empirist:train x3", "dta in modern spelling"]),
        ("empirist:train", ["pcc x3", "gsd x3", "dta in modern spelling"]),
        ("gsd", ["pcc x3", "empirist:train x3", "dta in modern spelling"]),
        ("dta-gold", ["pcc x3", "gsd x3", "empirist:train x3"]),
        ("tweebank", ["tweebank:train"]),
    ],
)
def test_default_training_data_has_expected_parts(mirror, gold, parts):
    assert load_dataset(gold).training.record.parts == parts


def test_published_split_is_unchanged(mirror):
    record = load_dataset("ewt").training.record
    assert (record.words, record.removed_sentences) == (204_577, 0)
    assert record.kept_shared_sentences > 0


def test_books_shared_by_dta_and_dta_gold_are_removed(mirror):
    dta = benchkit.read_corpus("dta")
    books = ("braeuner_pest", "hanssen_grundfragen", "pahl_simpertus", "spener_piadesideria")
    shared_count = sum(any(book in file for book in books) for file in dta.sentences["file"].to_pylist())
    assert shared_count <= load_dataset("dta-gold", "dta").training.record.removed_sentences < shared_count + 10


def test_gold_text_with_other_sentence_boundaries_is_removed(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", [" ".join(GERMAN[:2]), " ".join(GERMAN[2:])])
    training = load_dataset(gold, write_vertical(tmp_path / "train.tsv", GERMAN + OTHER_GERMAN)).training
    assert format_tagged_sentences(training.data[0].corpus) == OTHER_GERMAN


def test_folds_share_no_class_state(tmp_path):
    class SharedStateTagger(benchkit.TrainableTagger):
        name = "shared-state"
        lexicon = {}

        def train(self, sentences, tags):
            (self.folder / "words").write_text(" ".join(word for words in sentences for word in words))

        def load(self):
            self.lexicon.update(dict.fromkeys((self.folder / "words").read_text().split(), "Z"))

        def tag(self, sentences):
            return [[self.lexicon.get(word) for word in words] for words in sentences]

    gold = write_vertical(tmp_path / "gold.tsv", ["eins/Z", "zwei/Z", "drei/Z"])
    assert get_score_counts(benchkit.run(SharedStateTagger, gold, trials=1)) == (0, 3)
