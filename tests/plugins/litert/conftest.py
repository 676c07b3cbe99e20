# SPDX-License-Identifier: MIT
import pytest

from npu_stack import litert


@pytest.fixture(scope="module")
def strict():
    """A delegate that leaves nothing to the CPU."""
    return litert.delegate(device="sim", strict=True)


@pytest.fixture
def verbose():
    return litert.delegate(device="sim", strict=False, verbose=True)
