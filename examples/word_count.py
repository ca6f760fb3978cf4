"""Count words, in a text file or as they come from a socket.

    python examples/word_count.py README.md
    python examples/word_count.py tcp://localhost:9999        (after `nc -l 9999` in another terminal)

A file gives each word's total. A socket gives a word's count so far each time that it is seen.
"""

import sys

import polars as pl

import wakeline as wl


def word_counts(address):
    lines = wl.read(address, format="text")
    words = lines.select(word=pl.col("line").str.to_lowercase().str.extract_all(r"\w+")).explode("word")
    by_word = words.key_by("word")
    return by_word.fold(count=pl.len()) if address.startswith("tcp:") else by_word.agg(count=pl.len())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for batch in word_counts(sys.argv[1]):
        for word, count in batch.iter_rows():
            print(word, count, flush=True)
