"""The report of a run in Markdown, HTML and LaTeX."""
