"""Counts words: python word_count.py --run=local IN OUT"""

from warpscript_if.streaming import AccumulatingReducer, Script, Streamer


class Words(Streamer):
    def recordize(self, line):
        return line.split()

    def process(self, *words):
        for word in words:
            yield word, 1


class Totals(AccumulatingReducer):
    def start(self, word, count):
        self.total = 0

    def accumulate(self, word, count):
        self.total += int(count)

    def finalize(self):
        yield self.key, self.total


if __name__ == "__main__":
    Script(Words, Totals).main()
