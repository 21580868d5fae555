"""The backslash escapes of the TSV that Records.write makes."""

NULL = "\\N"

UNESCAPING = {"\\\\": "\\e", "\\t": "\t", "\\n": "\n", "\\r": "\r", "\\e": "\\"}
"""Replacements that undo them, in order. The first sets aside each escaped backslash as \\e, which
is no escape, so that the next ones cannot take it for the start of theirs."""
