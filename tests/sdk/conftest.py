# SPDX-License-Identifier: MIT
import numpy as np
import pytest
from sdk_support import Driver


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    return Driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture(scope="session")
def calling_driver(tmp_path_factory):
    """It calls the runtime for what clang otherwise does inline, and has no vectorised loops."""
    return Driver(tmp_path_factory.mktemp("driver"), "-Oz", "-fno-builtin")


@pytest.fixture(autouse=True)
def quiet_numpy_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with np.errstate(all="ignore"):
        yield
