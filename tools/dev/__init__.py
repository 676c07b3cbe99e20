# SPDX-License-Identifier: MIT
"""The steps behind ./dev: set-up, build, test and lint."""
