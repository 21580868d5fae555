"""What the tests of CSV and JSON share."""

import warpscript_if as ws
from warpscript_if.formats.tabular import file_sets, surveys, texts

DAY = 86400 * 10**6
HOUR = DAY // 24
JAN_31 = 19753 * DAY
"""Of 2024."""


class Reader:
    """Saves some content in a folder, and reads it."""

    def __init__(self, folder, format):
        self.folder, self.format = folder, format

    def save(self, content, name="in"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def records(self, content, script=None, name="in", **options):
        return ws.read(self.save(content, name), script, **{"format": self.format, **options})

    def __call__(self, content, **options):
        pairs = list(self.records(content, **options))
        assert [key for key, _ in pairs] == list(range(len(pairs)))
        return [row for _, row in pairs]

    def column(self, name, content, **options):
        return [row[name] for row in self(content, **options)]


def cut_finely(monkeypatch, size):
    """Has a small file treated as a large one is: surveyed in pieces, and read in parts."""
    monkeypatch.setattr(surveys, "PIECE_SIZE", size)
    monkeypatch.setattr(file_sets, "PIECE_SIZE", size)
    monkeypatch.setattr(file_sets, "PART_SIZE", size)
    monkeypatch.setattr(texts, "MOST_KEPT_BYTES", 0)


def same(got, expected):
    """Types and order included."""
    assert repr(got) == repr(expected)
