# SPDX-License-Identifier: MIT
"""printf, against glibc's."""

import ctypes
import random
import struct

import numpy as np
from sdk_support import floats, special_values

LIBC = ctypes.CDLL("libc.so.6")
FORMAT_BYTES = 376
PIECE_END, FIELD_END = b"\1", b"\2"


def record(text, *arguments):
    """As driver.c takes it. An int has 32 bits, and a c_longlong 64."""
    text, words, string = text.encode() + b"\0", b"", -1
    for value in arguments:
        if isinstance(value, bytes):
            string = len(words) // 4
            words += struct.pack("<I", len(text))
            text += value + b"\0"
        elif isinstance(value, int):
            words += struct.pack("<I", value % 2**32)
        else:
            words += bytes(len(words) % 8) + bytes(value)
    return struct.pack(f"<{FORMAT_BYTES}si4x32s", text, string, words)


def assert_like_glibc(driver, calls):
    printed = driver.run("printf", b"".join(record(*each) for each in calls))
    fields = printed.replace(PIECE_END, b"").split(FIELD_END)[:-1]
    buffer = ctypes.create_string_buffer(4096)
    for (text, *arguments), found, size in zip(calls, fields[::2], fields[1::2], strict=True):
        widened = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
        count = LIBC.snprintf(buffer, len(buffer), text.encode(), *widened)
        assert (found, int(size)) == (buffer.raw[:count], count), (text, arguments)


def random_call(choose, letters, value, flags="-+ #0"):
    start = "".join(choose.sample(flags, choose.randint(0, min(3, len(flags)))))
    width = choose.choice(["", "", "1", "7", "24", "*"])
    precision = choose.choice(["", "", ".", ".0", ".1", ".3", ".9", ".17", ".30", ".*"])
    stars = [choose.randint(-12, 12) for _ in range((width + precision).count("*"))]
    if width == "*" and "0" in start:
        stars[0] = abs(stars[0])  # or glibc pads a float with zeros on its right
    return (f"<%{start}{width}{precision}{letters}>", *stars, value)


def test_integers(driver):
    choose, calls = random.Random(0), []
    for _ in range(3000):
        size = choose.choice(["", "hh", "h", "l", "z", "t", "ll", "j"])
        letter = choose.choice("diuoxX")
        value = choose.getrandbits(choose.choice([0, 3, 8, 16, 32, 64, 64]))
        if size in ("ll", "j"):
            value = ctypes.c_longlong(value)
        else:
            value = (ctypes.c_int32 if letter in "di" else ctypes.c_uint32)(value).value
        calls.append(random_call(choose, size + letter, value))
    assert_like_glibc(driver, [*calls, ("%lld %d", ctypes.c_longlong(-(2**63)), -(2**31))])


def test_floats_are_exact(driver):
    choose = random.Random(1)
    ties = np.arange(400) / 16
    numbers = [*special_values(np.float64).tolist() * 10, *floats(np.float64, 600), *ties]
    numbers += [*floats(np.float32, 1000), *np.random.default_rng(0).normal(size=1000)]
    numbers += [digits * 10.0**power for digits in (1, 9.5, 9.9999) for power in range(-8, 9)] * 5
    calls = [random_call(choose, choose.choice("fFeEgG"), ctypes.c_double(x)) for x in numbers]
    longest = ctypes.c_double(np.nextafter(2.0**-1021, 0))
    assert_like_glibc(driver, [*calls, ("%.1100f %.800e %lf", longest, longest, longest)])


def test_text_and_pointers(driver):
    choose = random.Random(2)
    calls = [random_call(choose, "s", word, "-") for word in (b"", b"a", b"some words", 0) * 40]
    calls += [("%c%-3c%3c|%c", 97, 98, 99, 0), ("100%% %5%",), ("",), ("%y %d", 1)]
    calls += [("%p %12p %-12p|%p", 0x10000040, 1, 0xFFFFFFFF, 0), ("%s", b"long " * 70)]
    assert_like_glibc(driver, calls)


def test_a_call_prints_one_piece_and_a_failure_says_why(driver):
    assert driver.run("greeting").split(PIECE_END) == [
        b"mixed -3 2.5 1099511627776\n",
        b"line\n",
        b"c",
        b'assertion failed: strlen("four") < 4',
    ]
    assert driver.run("abort") == b"abort() was called"
