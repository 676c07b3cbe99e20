# SPDX-License-Identifier: MIT
# The ExecuTorch backend. Each process pays for importing PyTorch, so there are few.
# PyTorch's threads spin while they wait for each other, which is dear on a busy machine, and
# pytest's capture of logs would turn on its tracing.

npu_pytest(executorch LABEL all PYTHON python-torch NEEDS bin/npu-executorch-run
    ENVIRONMENT OMP_NUM_THREADS=1 ARGS -p no:logging
    FILES test_cifar.py test_command.py test_guest.py test_mobilenet.py test_partitions.py
          test_pictures.py test_quantized.py test_runtime.py test_shapes.py)
npu_pytest(executorch-example LABEL long PYTHON python-torch NEEDS bin/npu-executorch-run
    ENVIRONMENT OMP_NUM_THREADS=1 FILES test_example.py)
