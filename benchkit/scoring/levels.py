"""The built-in levels at which a corpus has labels."""

import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus
from benchkit.corpus.pieces import MAX_SENTENCE_WORDS
from benchkit.labels.conversion import map_distinct_values
from benchkit.labels.rules import Rules
from benchkit.scoring.trees import find_tree_levels


def find_annotated_levels(corpus: Corpus, tagset: str | None, rules: Rules) -> frozenset[str]:
    """Return the levels at which ``corpus`` has labels. ``tagset`` is the tagset of its XPOS column."""
    file_count = len(corpus.sentences["file"].unique())
    has_labels = {
        "sentences": corpus.n_sentences > file_count or corpus.n_words < MAX_SENTENCE_WORDS * file_count,
        "tokens": True,
        "words": True,
        "xpos": corpus.has("xpos"),
        "upos": corpus.has("upos"),
        "morph": extract_feature_bundles(corpus, tagset, rules).null_count < corpus.n_words,
        "lemma": pc.any(pc.not_equal(corpus.words["lemma"], "_")).as_py(),  # the form _ keeps _ as its lemma
    }
    return frozenset(
        [*(level for level, is_annotated in has_labels.items() if is_annotated), *find_tree_levels(corpus)]
    )


def extract_feature_bundles(corpus: Corpus, tagset: str | None, rules: Rules) -> pa.Array:
    """Return the FEATS column or, if that is empty and ``tagset`` has features, the suffixes of the XPOS labels."""
    feats = corpus.encoded("feats")
    if corpus.has("feats") or tagset not in rules.tagsets or not rules.tagsets[tagset].with_features:
        return feats
    return map_distinct_values(
        corpus.encoded("xpos"), lambda label: rules.tagsets[tagset].split_label(label)[1] or None
    )
