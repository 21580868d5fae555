"""Backslash escapes: those of the TSV that Records.write makes, and those of Hadoop's globs."""

import re

NULL = "\\N"

UNESCAPING = {"\\\\": "\\e", "\\t": "\t", "\\n": "\n", "\\r": "\r", "\\e": "\\"}
"""Replacements that undo them, in order. The first sets aside each escaped backslash as \\e, which
is no escape, so that the next ones cannot take it for the start of theirs."""


def hadoop_glob(path: str) -> str:
    """The glob that matches just this path."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)
