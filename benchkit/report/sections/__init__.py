"""The builders of the sections of a report. ``report/content.py`` lists them in order."""
