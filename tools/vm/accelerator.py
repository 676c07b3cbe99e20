# SPDX-License-Identifier: MIT
"""The choice between KVM and TCG."""

import os
import re
from pathlib import Path

from .architecture import Architecture


def _kvm_is_promising() -> bool:
    # Without the processor's help, a /dev/kvm runs only kernels that were made for it.
    flags = re.search(r"^flags\s*:.*\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    try:
        os.close(os.open("/dev/kvm", os.O_RDWR))
    except OSError:
        return False
    return flags is not None


def candidates(wanted: str, architecture: Architecture) -> list[str]:
    """What to try, in order."""
    if "kvm" not in architecture.processors:
        return ["tcg"]
    if wanted != "auto":
        return [wanted]
    return ["kvm", "tcg"] if _kvm_is_promising() else ["tcg"]
