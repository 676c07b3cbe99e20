# SPDX-License-Identifier: MIT
"""Python's ways to name a model and its options, in the library's terms."""

import os
from collections.abc import Iterable, Mapping, Sequence

from ._kernel_file import KernelFile

Content = bytes | bytearray | memoryview
Source = str | os.PathLike[str] | Content
_File = Source | KernelFile
Kernels = _File | Sequence[_File]
Option = (
    bool | int | Kernels | Sequence[int | range] | Mapping[str, Sequence[int | range] | str] | None
)


class _Text(str):
    """An option's text, which keeps open the files in memory that it names."""

    files: object


def _keeping(files: object, text: str) -> str:
    kept = _Text(text)
    kept.files = files
    return kept


def kernel_files(kernels: object) -> list[object]:
    """One item for each file, of which those that are given by their content are opened."""
    if isinstance(kernels, str | Content) or not isinstance(kernels, Iterable):
        kernels = [kernels]
    return [
        KernelFile(bytes(each), "the kernels' file") if isinstance(each, Content) else each
        for each in kernels
        if each is not None
    ]


def source_bytes(source: Source) -> tuple[bytes | bytearray | memoryview, bool]:
    """An encoded path or a file's content, and whether it is the path."""
    if isinstance(source, bytes | bytearray | memoryview):
        return source, False
    path = os.fsencode(source)
    if b"\0" in path:
        raise ValueError("a path cannot hold a null byte; give a model's content as bytes")
    return path, True


def _extent(extent: object) -> str:
    if not isinstance(extent, range):
        return str(extent)
    if not extent or extent.step != 1:
        raise ValueError(f"{extent} is no range of extents: it must have some, in steps of 1")
    return f"{extent[0]}..{extent[-1]}"


def _shape(extents: Iterable[object]) -> str:
    return extents if isinstance(extents, str) else "x".join(map(_extent, extents))


def _text(value: object) -> str:
    if isinstance(value, KernelFile):
        return _keeping(value, value._path)
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _values(key: str, value: Option) -> list[str]:
    if value is None:
        return []
    if key == "kernels":
        return list(map(_text, kernel_files(value)))
    if isinstance(value, bool):
        return ["on" if value else "off"]
    if isinstance(value, Mapping):
        return [f"{name}={_shape(shape)}" for name, shape in value.items()]
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [_text(value)]
    if key == "input_shape" and not any(isinstance(item, str) for item in value):
        return [_shape(value)]
    return list(map(_text, value))


def option_strings(options: Mapping[str, Option]) -> list[str]:
    texts = ((key, text) for key, value in options.items() for text in _values(key, value))
    return [_keeping(text, f"{key}={text}") for key, text in texts]


def parse_options(texts: Iterable[str]) -> dict[str, list[str]]:
    """The reverse of `option_strings`."""
    options: dict[str, list[str]] = {}
    for text in texts:
        key, _, value = text.partition("=")
        options.setdefault(key, []).append(value)
    return options


def settings(**options: Option) -> dict[str, str]:
    """As a framework hands them to a plug-in: one text for each key."""
    texts = {key: _values(key, value) for key, value in options.items()}
    return {key: _keeping(values, ";".join(values)) for key, values in texts.items() if values}
