# SPDX-License-Identifier: MIT
"""A voice, whose shapes depend on its data and which draws random numbers."""

from pathlib import Path

from ..cache import Part, Release
from ..download import HUGGING_FACE
from . import Framework

_VOICE = "rhasspy/piper-voices/resolve/main/en/en_US/ljspeech/medium/en_US-ljspeech-medium"
_MODEL_SHA256 = "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22"
_SETTINGS_SHA256 = "141d612cc0a95ed7efc1ca936b845c2364967f2e9217c5dbfcf69fc4d6c65860"


def _unpack(folder: Path) -> None:
    HUGGING_FACE.download(f"{_VOICE}.onnx", _MODEL_SHA256, folder / "voice.onnx")
    HUGGING_FACE.download(f"{_VOICE}.onnx.json", _SETTINGS_SHA256, folder / "voice.json")


PIPER = Part(
    "piper-voice",
    "a Piper voice",
    70,
    lambda _: Release(_MODEL_SHA256[:16], _unpack),
    pinned=_MODEL_SHA256[:16],
)

FRAMEWORK = Framework(long=(PIPER,))
