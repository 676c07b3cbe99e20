# SPDX-License-Identifier: MIT
# Published models, through the whole library.

npu_pytest(models-public FILES test_public_models.py)
npu_pytest(models-guest FILES test_guest.py LABEL guest)
