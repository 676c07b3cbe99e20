# SPDX-License-Identifier: MIT
# The npu command and the examples, as a user runs them.

npu_pytest(cli FILES test_commands.py test_errors.py test_examples.py test_inputs.py test_labels.py)
npu_pytest(cli-files FILES
    test_arrays.py test_metadata.py test_pictures.py test_signals.py test_sound.py test_truth.py)
npu_pytest(cli-guest FILES test_on_node.py LABEL guest)
npu_pytest(cli-compile FILES test_cache.py test_compile.py test_config.py test_emit_c.py)
npu_pytest(cli-profile FILES test_kernels.py test_profile.py)
npu_pytest(cli-results FILES test_accuracy.py test_draw.py test_samples.py test_shapes.py)
npu_pytest(cli-detector-guest FILES test_detector_in_guest.py LABEL guest)
npu_pytest(cli-help FILES test_help.py LABEL guest)
