import random

import numpy as np
import polars as pl
import pytest

from wakeline.formats.cells import NULL, column_of


def column(texts, decimal):
    lengths = [len((text or "").encode()) for text in texts]
    spans = np.array([np.cumsum(lengths) - lengths, lengths], np.int32).T.copy()
    spans[[text is None for text in texts], 1] = NULL
    return column_of("x", np.frombuffer("".join(filter(None, texts)).encode(), np.uint8), spans, decimal)


def test_plain_decimals_are_the_floats_that_python_reads():
    generator, texts = random.Random(0), ["-0", "5.", ".5", "007", "999999999999999"]
    for _ in range(5000):
        digits = "".join(generator.choices("0123456789", k=generator.randint(1, 15)))
        dot = generator.randint(0, len(digits))
        texts.append(f"{generator.choice(['', '-'])}{digits[:dot]}.{digits[dot:]}")
    assert column([*texts, None, ""], True).to_list() == [*map(float, texts), None, None]


@pytest.mark.parametrize("odd", ["1e5", "-", ".", "1.2.3", " 1", "+1", "1-", "0.1234567890123456", "4°N"])
def test_any_other_number_leaves_the_column_as_text(odd):
    given = column(["1.5", odd, None], True)
    assert (given.dtype, given.to_list()) == (pl.String, ["1.5", odd, None])
