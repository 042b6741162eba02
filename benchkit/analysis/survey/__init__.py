"""Stratified samples of words to label, and design-based estimates of accuracy from their labels.

Design:

- Prior risk: the probability that a word's majority tag is wrong, from the taggers' confidences, their dissent on this
  word and on the same form elsewhere, the form's other tags, and whether it is unknown.
- Strata: one group for each frequent agreement pattern, divided by risk into strata of about 20 labels, or about 24
  strata in all.
- Allocation: Neyman allocation for all accuracies (70% of the objective) and all differences (30%). A variance floor
  keeps words on which all taggers are confident in the sample.
- Row order: random, with the strata interleaved, so that every prefix is a stratified sample.
- Later rounds: 90% of the objective is differences, and a tagger's weight falls smoothly with its distance from the
  leader. Strata are split by whether the two leaders disagree.

Estimation:

- Accuracy and difference: the stratified mean with the finite population correction, or for a register a ratio
  estimate.
- Interval: a score interval that follows the estimate's skewness. Each stratum contributes the larger of its sample
  variance and its variance smoothed with the prior risk, so a stratum without an observed error still adds width.
- Stratum without labels: the most similar stratum represents it, and it adds the variance of a single label.
- Scored rows: the longest prefix of the row order that ends in a filled row and has at most 5% empty rows, which count
  as skipped. Rows that were chosen by sorting or filtering are scattered over that order, and so fall outside it.
- Skipped rows: the estimate treats them like the other rows of their stratum. The bounds give each its worst and its
  best label. Intervals and ties do not include the bounds.
- Ties: Holm's correction over all pairs, with an O'Brien-Fleming boundary within a round. Round 1 spends 60% of the 5%
  error rate, and each later round 60% of the rest. Intervals are for one look, so one may exclude 0 for a tied pair.
- Further labels: the size of the next round at which the leaders separate if the observed difference is the true one.
- A tagger that is added later: the same weights, with a prior that allows errors in every stratum.
"""
