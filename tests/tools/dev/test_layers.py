# SPDX-License-Identifier: MIT
"""The lint step that keeps dependencies running one way, on a small tree with planted lines."""

import sys

import pytest
from places import CHECKOUT

sys.path.insert(0, str(CHECKOUT / "tools"))
from dev import layers

TREE = {
    "device/sim/CMakeLists.txt": "add_library(npu-sim-objects OBJECT)\nadd_library(npu-sim SHARED)",
    "device/sim/include/npu_sim.h": "",
    "include/hw/commands.h": "",
    "include/hw/registers.h": "",
    "include/npu/npu.h": "",
    "include/uapi/drm/npu_accel.h": "",
    "plugins/kit/CMakeLists.txt": "add_library(npu-kit STATIC)",
    "plugins/kit/settings.hpp": "",
    "plugins/litert/delegate.hpp": "",
    "tests/support/rig.hpp": "",
    "tools/npu/CMakeLists.txt": "add_library(npu-files STATIC)",
    "tools/npu/error.hpp": "",
    "umd/CMakeLists.txt": "add_library(npu-umd SHARED)\nadd_library(npu::umd ALIAS npu-umd)",
    "umd/compiler/CMakeLists.txt": "add_library(\n    npu-compiler STATIC)",
    "umd/compiler/compile.hpp": "",
    "umd/graph/graph.hpp": "",
    "umd/import/tflite/model.fbs": "",
    "umd/runtime/device.hpp": "",
}
PLUGIN = "plugins/new/CMakeLists.txt"


@pytest.fixture
def top(tmp_path):
    return tmp_path.resolve() / "a checkout"


def findings(top, name, text):
    for each, content in (TREE | {name: f"\n{text}\n"}).items():
        (top / each).parent.mkdir(parents=True, exist_ok=True)
        (top / each).write_text(content)
    assert layers.applies_to(name)
    return layers.check(top, [name])


@pytest.mark.parametrize(
    ("name", "text", "known"),
    [
        ("device/sim/a.cpp", "#include <npu/npu.h>", "include/npu/npu.h"),
        ("firmware/a.cpp", "#include <npu_sim.h>", "device/sim/include/npu_sim.h"),
        ("kernel/a.c", '#include "../umd/graph/graph.hpp"', "umd/graph/graph.hpp"),
        ("include/npu/a.h", '#include "umd/graph/graph.hpp"', "umd/graph/graph.hpp"),
        ("umd/graph/a.hpp", '#include "umd/compiler/compile.hpp"', "umd/compiler/compile.hpp"),
        ("umd/graph/a.cpp", '#include "model_generated.h"', "umd/import/tflite/model.fbs"),
        ("umd/import/b/a.cpp", '#include "../../runtime/device.hpp"', "umd/runtime/device.hpp"),
        ("umd/compiler/a.cpp", " #  include<umd/runtime/device.hpp>", "umd/runtime/device.hpp"),
        ("plugins/new/a.cpp", '#include "tools/npu/error.hpp"', "tools/npu/error.hpp"),
        ("plugins/new/a.cpp", '#include "../litert/delegate.hpp"', "plugins/litert/delegate.hpp"),
        ("plugins/new/a.cpp", "#include <npu/../../umd/graph/graph.hpp>", "umd/graph/graph.hpp"),
        ("plugins/new/a.cpp", "#include <hw/registers.h>", "include/hw/registers.h"),
        ("plugins/new/a.fbs", 'include "umd/import/tflite/model.fbs";', "umd/import/tflite"),
        ("plugins/kit/a.cpp", '#include "plugins/litert/delegate.hpp"', "plugins/litert"),
        ("python/native/a.cpp", '#include "umd/graph/graph.hpp"', "umd/graph/graph.hpp"),
        ("tools/npu/a.cpp", '#include "tests/support/rig.hpp"', "tests/support/rig.hpp"),
        (PLUGIN, 'set(schema "${PROJECT_SOURCE_DIR}/umd/import/tflite/model.fbs")', "umd/import"),
        (PLUGIN, "add_library(a MODULE ../../umd/graph/graph.cpp)", "umd/graph/graph.cpp"),
        (
            PLUGIN,
            "target_include_directories(a PRIVATE ${CMAKE_CURRENT_LIST_DIR}/../../umd)",
            "umd",
        ),
        (PLUGIN, 'set(up ../..)\nfile(GLOB a "${up}/tools/npu/*.cpp")', "tools/npu/*.cpp"),
        (PLUGIN, "target_link_libraries(a PRIVATE npu-compiler)", "umd/compiler"),
        (PLUGIN, "target_link_libraries(a PRIVATE npu-files)", "tools/npu"),
        ("python/CMakeLists.txt", "add_library(a $<TARGET_OBJECTS:npu-compiler>)", "umd/compiler"),
        ("umd/CMakeLists.txt", "target_link_libraries(a PRIVATE npu-sim-objects)", "device/sim"),
    ],
)
def test_a_reference_against_the_layers_is_located(top, name, text, known):
    (finding,) = findings(top, name, text).splitlines()
    assert finding.startswith(f"{name}:{1 + len(text.splitlines())}: ")
    assert f" may not know {known}" in finding


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("kernel/a.c", "#include <drm/npu_accel.h>\n#include <linux/pci.h>"),
        ("umd/import/a.cpp", '#include "../graph/graph.hpp"\n#include "model_generated.h"'),
        ("plugins/new/a.cpp", "#include <npu/npu.h>\n#include <hw/commands.h>"),
        ("python/native/a.cpp", '#include "plugins/kit/settings.hpp"'),
        (PLUGIN, "target_link_libraries(a PRIVATE npu::umd npu-kit)  # not npu-compiler"),
        (PLUGIN, 'target_include_directories(a PRIVATE "${framework}/tools" tools)'),
    ],
)
def test_a_reference_along_the_layers_passes(top, name, text):
    assert findings(top, name, text) == ""


def test_a_link_does_not_hide_its_target(top):
    (top / "plugins/new").mkdir(parents=True)
    (top / "plugins/new/ir").symlink_to("../../umd/graph")
    assert "umd/graph/graph.hpp" in findings(top, "plugins/new/a.cpp", '#include "ir/graph.hpp"')


def test_a_new_folder_of_the_library_needs_a_row(top):
    assert "has no row" in findings(top, "umd/new/a.cpp", "")
