"""Finding errors in a gold corpus, and writing corrections into a copy of its files.

1. ``hmm`` and ``svm`` tag each of five folds after training on the other four. Folds are whole documents, or ranges of
   sentences if one document is most of the text. Tags are checked as they are written, without label rules.
2. A conditional logit model combines their probabilities with leave-one-out counts: the tags of the same word
   elsewhere, in its own document, and beside the same words and gold tags. This step accounts for the gain over
   cleanlab on confusions.
3. Bayes' rule weighs each other tag by how likely it is to be mislabelled as the gold tag. EM estimates how many errors
   are confusions between two tags, and how many are another tag of the same word.

The settings were chosen on ``ewt:dev``, ``pcc``, ``empirist:train``, ``tweebank:train`` and UD Afrikaans-AfriBooms.
"""
