# SPDX-License-Identifier: MIT
"""Pools."""
