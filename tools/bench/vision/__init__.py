# SPDX-License-Identifier: MIT
"""The usual suite: vision models against LiteRT, in process and in an emulated guest."""
