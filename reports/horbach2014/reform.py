"""The German spelling reform of 1996 for the sharp s: after a short vowel it became ss. One word on each line.

Vowel length is not written, so the common stems with a short one are listed.
"""

import re
import sys

SHORT_VOWEL_STEMS = re.compile(
    r"(\bda|[fhlnp]a|[flp]ä|[bmr]i|gewi|\b[ie]|me|proze|kongre|stre|verge|schlo|flo|[kmnrw]u|flu|schl?u|[mw]ü)ß",
    re.IGNORECASE,
)
LONG_VOWEL_STEMS = re.compile(r"gruß|muße|gefäß|sp[aä]ß", re.IGNORECASE)

for line in sys.stdin.buffer:
    word = line.decode()
    sys.stdout.buffer.write((word if LONG_VOWEL_STEMS.search(word) else SHORT_VOWEL_STEMS.sub(r"\1ss", word)).encode())
