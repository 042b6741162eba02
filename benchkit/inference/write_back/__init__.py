"""Putting tags into an input file, in its own format.

Text formats keep their encoding, line ends, quoting and uncomposed characters. UPOS and language-specific tags never
replace each other. A word without a tag gets ``_`` in vertical text, no attribute in XML, ``null`` in JSON Lines and an
empty cell in a table. In TEI, the words that are not read keep their attributes: those in the header, in a second
reading, and the later fragments of a split word. In xlsx, tags are text cells, and a formula in their column is an
error.
"""
