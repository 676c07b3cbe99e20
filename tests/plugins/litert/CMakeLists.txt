# SPDX-License-Identifier: MIT

set(needs NEEDS lib/libnpu-litert.so python/npu_stack)
npu_pytest(litert-models FILES test_delegate_models.py LABEL all ${needs})
npu_pytest(litert FILES test_delegate_life_cycle.py test_delegate_partitions.py LABEL all ${needs})
npu_pytest(litert-kernels FILES test_delegate_kernels.py LABEL all ${needs})
npu_pytest(litert-guest FILES test_delegate_in_guest.py LABEL all ${needs})
npu_pytest(litert-state LABEL all ${needs}
    FILES test_converted_models.py test_delegate_control.py test_streaming.py)
