# SPDX-License-Identifier: MIT
# That the benchmark runs and reports. No test judges a time.

npu_pytest(bench FILES test_bench.py ARGS -k "not guest" LABEL all PYTHON python-peers)
npu_pytest(bench-guest FILES test_bench.py ARGS -k guest LABEL long PYTHON python-peers)
