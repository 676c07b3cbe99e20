# SPDX-License-Identifier: MIT
"""Where the tests find the sources, the build and their data."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
