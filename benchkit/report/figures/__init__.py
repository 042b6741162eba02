"""SVG charts. They are independent of runs: each takes labels and numbers, and returns a ``Picture``.

The SVG is written directly, because importing Matplotlib would add a quarter to the time that ``score`` takes for a
million words. Labels are ``text`` elements, so the viewer's fonts can render any script.
"""
