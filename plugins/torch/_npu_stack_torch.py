# SPDX-License-Identifier: MIT
"""What `import torch` calls. It stands outside npu_stack, whose import could itself fail."""

import warnings


def autoload() -> None:
    try:
        from npu_stack._torch import startup

        startup.autoload()
    except Exception as error:
        warnings.warn(f"PyTorch's NPU device is not available: {error}", stacklevel=1)
