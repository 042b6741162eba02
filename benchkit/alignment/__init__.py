"""Alignment of a system's words with the gold words, across different tokenisations and rewritten forms.

Both sides are concatenated without white space, and two words are aligned if their tokens have the same character span.
Within multiword tokens, words are aligned by the longest common subsequence of their lower-cased forms, 5,000 words at
a time. Below that size, and for texts with the same characters, this equals the official UD scorer. For other texts,
the alignment:

1. normalises case, Unicode composition and compatibility forms, quotes, dashes, Penn bracket escapes and invisible
   characters;
2. expands a multiword token wherever the other side has its words without a range line;
3. resynchronises at the nearest 8 matching characters after each remaining difference, and aligns the tokens in between
   by character.

If the texts differ only in nonspacing marks and tatweel, or if step 3 fails, the steps run without those characters.

The following limits apply after step 2. A word is a token with a letter or digit. It is replaced if its counterpart,
other than a placeholder such as ``<unk>``, has under half of its characters. A prediction is rejected if:

- the texts do not resynchronise within 1,000 characters;
- one differing span lacks or adds more than 1 word, or lacks, adds or replaces more than 2;
- all words of a sentence are missing, added or replaced, except for one replaced word in a longer text;
- the missing, added and replaced words of the whole text exceed 1 plus a tenth of the tokens;
- the words that are changed in any way exceed 3 plus a third of the tokens;
- it is truncated, even by the final full stop, and ``incomplete`` is not set.
"""
