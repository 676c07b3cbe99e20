# SPDX-License-Identifier: MIT
"""Published models against LiteRT, through the kernel driver."""

import pytest
from harness import check_in_guest
from public_models import CLASSIFIERS, MOBILEDET, MOBILENET_V1, public_case, teflon_models

CONFIGURATIONS = [f"sram={sram},threads={n}" for sram in ("2M", "256K") for n in (1, 2, 4)]


@pytest.mark.parametrize(
    "names",
    [[MOBILENET_V1, MOBILEDET, *teflon_models("mb-*")], CLASSIFIERS[1:]],
    ids=["teflon", "corpus"],
)
def test_models_are_exact_in_the_guest(names, tmp_path):
    check_in_guest([public_case(name) for name in names], tmp_path, CONFIGURATIONS)
