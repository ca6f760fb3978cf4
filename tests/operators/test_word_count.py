from collections import Counter
from pathlib import Path
from runpy import run_path

from feeds import serving

word_counts = run_path(str(Path(__file__).parents[2] / "examples/word_count.py"))["word_counts"]
TEXT = 'To be, or not to be:\n\nthat is the "question".\n'
WORDS = ["to", "be", "or", "not", "to", "be", "that", "is", "the", "question"]


def test_words_are_counted_in_a_file(run, tmp_path):
    (tmp_path / "play.txt").write_text(TEXT * 3)
    assert dict(run(word_counts(str(tmp_path / "play.txt"))).rows()) == Counter(WORDS * 3)


def test_words_are_counted_as_they_come_from_a_socket():
    with serving(TEXT.encode()) as address:
        counts = word_counts(f"{address}?reconnect=false").collect(parallelism=1)
    assert counts.rows() == [(word, WORDS[: place + 1].count(word)) for place, word in enumerate(WORDS)]
