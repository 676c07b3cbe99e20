# SPDX-License-Identifier: MIT
# The manual's commands, run as they are written.

if(NOT NPU_SANITIZE)
    npu_pytest(manual FILES test_pages.py)
    # Some of them configure and build again, which no other test may see half done.
    npu_pytest(manual-commands FILES test_commands.py LABEL guest)
    set_tests_properties(manual-commands PROPERTIES RUN_SERIAL ON)
endif()
