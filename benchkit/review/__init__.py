"""Manual review: a spreadsheet of the words on which taggers disagree, and the corpus built from its entries."""
