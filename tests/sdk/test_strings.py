# SPDX-License-Identifier: MIT
"""<string.h>, against Python's bytes."""

import itertools
import random
import struct

MEMCPY, MEMMOVE, MEMSET, MEMCMP, STRLEN = range(5)
BLOCK = random.Random(0).randbytes(3000) * 2
# One instruction takes 1024 bytes.
SIZES = [0, 1, 7, 1023, 1024, 1025, 2500]


def results(driver, calls):
    """The result and the block after each (function, to, from, size, block)."""
    records = b"".join(struct.pack("<4I6000s", *each) for each in calls)
    return list(struct.iter_unpack("<i6000s", driver.run("bytes", records)))


def changed(at, content):
    return BLOCK[:at] + content + BLOCK[at + len(content) :]


def test_copies_and_fills_change_only_their_own_bytes(driver):
    calls, expected = [], []
    for to, source, size in itertools.product([0, 1, 1030, 3001], [0, 3, 1029, 3333], SIZES):
        functions = [MEMMOVE, MEMSET] + [MEMCPY] * (abs(to - source) >= size)
        for function in functions:
            moved = bytes([source % 256]) * size if function == MEMSET else BLOCK[source:][:size]
            calls.append((function, to, source, size, BLOCK))
            expected.append((to, changed(to, moved)))
    assert results(driver, calls) == expected


def test_the_first_difference_decides_a_comparison(driver):
    blocks = [changed(1 + at, new) for at in SIZES for new in (b"\0\xff", b"\xff\0")]
    calls = [(MEMCMP, 1, 3001, size, block) for size in SIZES for block in blocks]
    for (*_, size, block), (found, _) in zip(calls, results(driver, calls), strict=True):
        one, other = block[1:][:size], block[3001:][:size]
        assert (found < 0, found > 0) == (one < other, one > other)


def test_a_text_ends_at_its_first_zero(driver):
    calls = [(STRLEN, 0, 0, 0, b"\x80" * size) for size in SIZES]
    assert [found for found, _ in results(driver, calls)] == SIZES
