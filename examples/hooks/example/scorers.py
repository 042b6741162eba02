import numpy as np

import benchkit


class NounScorer(benchkit.Scorer):
    """Tag accuracy on the words that gold tags as NN."""

    name = "nouns"
    levels = (benchkit.Level("nouns", "Common nouns", metric="accuracy"),)
    required_levels = ("xpos",)

    def score(self, aligned, diagnostics):
        is_noun = np.array([tag == "NN" for tag in self.gold.column("xpos").to_pylist()])
        is_tagged_noun = np.array([tag == "NN" for tag in aligned.column("xpos").to_pylist()])
        yield benchkit.WordScores("nouns", "mapped", "accuracy", is_noun & is_tagged_noun, is_noun)


@benchkit.hookimpl
def register_scorers(register):
    register(NounScorer)
