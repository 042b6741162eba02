"""The original Penn conventions and TreeTagger's spelling, and rules that apply to one dialect only."""

import pyarrow as pa
import pytest
from samples import get_score_counts, make_word_tagger, write_vertical

import benchkit
from benchkit.labels.conversion import RuleCounts, convert_labels, find_lost_tags
from benchkit.labels.dialects import resolve_dialect
from benchkit.labels.recognition import recognise_tagset
from benchkit.labels.rules import load_rules

RULES = load_rules()
MODERN = (
    "He/PRP wants/VBZ to/TO go/VB to/IN \"/`` Paris/NNP \"/'' ;/, see/VB (/-LRB- www.a.org/ADD )/-RRB- for/IN "
    "mid/AFX -/HYPH May/NNP some/GW thing/NN :)/NFP ./."
)
ORIGINAL = (
    'He/PRP wants/VBZ to/TO go/VB to/TO "/" Paris/NNP "/" ;/: see/VB (/( www.a.org/NNP )/) for/IN '
    "mid/JJ -/: May/NNP some/DT thing/NN :)/SYM ./."
)
WORD_COUNT = len(MODERN.split())
TREETAGGER = "He/PP sleeps/VVZ in/IN Paris/NP ./SENT"


def split_columns(text):
    forms, labels = zip(*(word.rsplit("/", 1) for word in text.split()), strict=True)
    return pa.array(labels), pa.array(forms)


def get_ranking_scores(run):
    return dict(zip(run.ranking().reset_index()["system"], run.ranking()["score"], strict=True))


@pytest.fixture
def score_systems(tmp_path):
    def score_texts(gold, options=None, **systems):
        paths = [write_vertical(tmp_path / f"{name}.tsv", [text] * 10) for name, text in systems.items()]
        return benchkit.score(write_vertical(tmp_path / "gold.tsv", [gold] * 10), paths, **options or {})

    return score_texts


def test_original_conventions_are_not_errors(score_systems):
    assert get_ranking_scores(score_systems(MODERN, original=ORIGINAL)) == {"original": 1}


@pytest.mark.parametrize(
    ("correct", "wrong"),
    [("go/VB", "go/NN"), ("for/IN", "for/TO"), ("org/NNP", "org/VB"), ("-/:", "-/NN"), ("(/(", "(/)")],
)
def test_other_errors_count_in_original_conventions(score_systems, correct, wrong):
    run = score_systems(MODERN, original=ORIGINAL.replace(correct, wrong))
    assert get_ranking_scores(run) == {"original": (WORD_COUNT - 1) / WORD_COUNT}


def test_to_errors_of_a_modern_tagger_count_even_if_it_declares_the_original_conventions(score_systems):
    for options in ({}, {"system_tagset": "penn-original"}):
        run = score_systems(MODERN, options, modern=MODERN.replace("to/IN", "to/TO"))
        assert get_ranking_scores(run) == {"modern": (WORD_COUNT - 1) / WORD_COUNT}


def test_both_conventions_are_ranked_by_the_same_criteria(score_systems):
    modern = MODERN.replace("to/IN", "to/TO").replace("org/ADD", "org/NNP").replace("some/GW", "some/DT")
    run = score_systems(MODERN, original=ORIGINAL, modern=modern)
    assert get_ranking_scores(run) == {"original": 1, "modern": 1}
    assert get_score_counts(run, "modern", variant="mapped") == (10 * (WORD_COUNT - 3), 10 * WORD_COUNT)


def test_modern_tagger_is_correct_on_original_gold(score_systems):
    run = score_systems(
        "He/PRP goes/VBZ to/TO town/NN -/: to/TO shop/VB", modern="He/PRP goes/VBZ to/IN town/NN -/HYPH to/TO shop/VB"
    )
    assert (run.gold().tagset, get_ranking_scores(run)) == ("penn-original", {"modern": 1})


def test_web_tag_selects_shared_as_ranking_variant(score_systems):
    run = score_systems("See/VB a.org/ADD", {"system_tagset": "penn-original"}, original="See/VB a.org/NN")
    assert get_ranking_scores(run) == {"original": 1}
    assert find_lost_tags(["PAV", "PIDAT", "NN"], "stts", "stts-tiger", RULES) == {"PIDAT"}


def test_dialect_of_a_live_tagger_is_recognised(tmp_path):
    tags = dict(word.rsplit("/", 1) for word in ORIGINAL.split())
    tool = make_word_tagger("original", tags.get, tagset="penn", language="en")
    run = benchkit.run(tool, write_vertical(tmp_path / "gold.tsv", [MODERN] * 10), trials=1)
    assert get_ranking_scores(run) == {"original": 1}


@pytest.mark.parametrize(
    ("declared", "text", "expected"),
    [
        ("penn", "to/TO " * 14, "penn"),
        ("penn", "to/TO " * 15, "penn-original"),
        ("penn", "to/TO " * 15 + "-/HYPH", "penn"),
        ("penn", "to/TO " * 15 + "to/IN " * 5, "penn"),
        ("penn-original", "to/TO", "penn-original"),
        ("penn-original", "to/IN", "penn"),
        ("penn", TREETAGGER, "penn-treetagger"),
        ("penn", "He/PRP saw/VBD Paris/NNP and/CC Rome/NP", "penn"),
        ("penn-treetagger", "cats/NNS ./PP", "penn"),
        ("stts", "to/TO " * 15, "stts"),
    ],
)
def test_declared_tagset_is_checked_against_the_output(declared, text, expected):
    assert resolve_dialect(declared, *split_columns(text), RULES) == expected


def test_no_dialect_is_selected_without_its_rules():
    assert resolve_dialect("penn", *split_columns(ORIGINAL), load_rules("none")) == "penn"


def test_treetagger_spelling_is_converted_in_both_directions(score_systems):
    standard = "He/PRP sleeps/VBZ in/IN Paris/NNP ./."
    assert get_ranking_scores(score_systems(standard, system=TREETAGGER)) == {"system": 1}
    assert get_ranking_scores(score_systems(TREETAGGER, system=standard)) == {"system": 1}


def test_pp_as_a_full_stop_is_reported_as_uncovered(score_systems):
    text = "The/DT cats/NNS sleep/VBP in/IN the/DT big/JJ old/JJ red/JJ town/NN house/NN ./"
    system = score_systems(text + ".", system=text + "PP").gold().systems[0]
    assert (system.uncovered, system.fired) == ({"PP": 10}, [])


def test_prop_as_a_proper_noun_is_not_the_tueba_tag():
    labels, forms = split_columns("Haus/NN " * 40 + "Anna/PROP Bonn/PROP darauf/PROP")
    assert recognise_tagset(labels, RULES, forms=forms) == "stts"
    assert convert_labels(labels, forms, "stts", "stts", RULES, "output", RuleCounts()).to_pylist()[-3:] == [
        "PROP",
        "PROP",
        "PAV",
    ]


def test_user_rule_for_penn_applies_to_its_dialects(score_systems, tmp_path):
    rule_path = tmp_path / "rules.toml"
    rule_path.write_text('[[rewrite]]\nfrom = "penn"\ntags = { VERB = "VB" }', encoding="utf-8")
    run = score_systems(MODERN, {"rules": rule_path}, original=ORIGINAL.replace("go/VB", "go/VERB"))
    assert get_ranking_scores(run) == {"original": 1}


def test_ewt_in_original_conventions_has_no_errors(mirror, tmp_path):
    gold = benchkit.read_corpus("ewt:dev")
    replacements = {"HYPH": ":", "NFP": "SYM", "ADD": "NNP", "AFX": "JJ", "GW": "NN", "-LRB-": "(", "-RRB-": ")"}
    replacements |= {"``": '"', "''": '"'}
    tags_by_form = {"to": "TO", ";": ":"}
    lines = []
    for forms, tags in zip(gold.by_sentence(), gold.by_sentence("xpos"), strict=True):
        for form, tag in zip(forms, tags, strict=True):
            lines.append(f"{form}\t{tags_by_form.get(form.lower(), replacements.get(tag, tag))}")
        lines.append("")
    (tmp_path / "original.tsv").write_text("\n".join(lines), encoding="utf-8")
    run = benchkit.score("ewt:dev", tmp_path / "original.tsv")
    correct_count, total_count = get_score_counts(run, variant="raw")
    assert correct_count / total_count < 0.98
    assert get_ranking_scores(run) == {"original": 1}
