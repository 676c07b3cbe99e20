# SPDX-License-Identifier: MIT
"""The manual's pages, and the blocks of code on them."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    """The blocks marked with this language. One with none is what a command prints."""
    found = re.findall(r"^```(\w*)\n(.*?)^```$", (CHECKOUT / page).read_text(), re.M | re.S)
    return [text for marked, text in found if marked == language]


def section(page, heading):
    """The text under this heading, up to the next one of the same level."""
    pattern = rf"^(#+) {re.escape(heading)}\n(.*?)(?=^\1 |\Z)"
    return re.search(pattern, (CHECKOUT / page).read_text(), re.M | re.S)[2]
