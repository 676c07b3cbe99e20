# SPDX-License-Identifier: MIT

set(needs NEEDS lib/libnpu-litert.so python/npu_stack)
npu_pytest(package FILES test_compare.py test_package.py test_process_life.py
    LABEL all ${needs})
npu_pytest(package-kernel FILES test_kernel.py LABEL all ${needs})
npu_pytest(package-examples FILES test_python_examples.py LABEL all PYTHON python-examples ${needs})
npu_pytest(package-wheel FILES test_wheel.py ARGS -k built_wheel LABEL all ${needs})
# It leaves the wheel in build/wheel/ for other tests.
set_tests_properties(package-wheel PROPERTIES FIXTURES_SETUP wheel)
npu_pytest(package-from-git FILES test_wheel.py ARGS -k from_git LABEL long ${needs})
npu_pytest(package-convert FILES test_convert.py LABEL long PYTHON python-tensorflow ${needs})
