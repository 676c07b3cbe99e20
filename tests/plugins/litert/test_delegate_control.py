# SPDX-License-Identifier: MIT
"""Branches, loops, variables and signatures, through the importer and through the delegate."""

import re
import subprocess

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from delegation import (
    NO_DEFAULT_DELEGATES,
    assert_all_match,
    delegated,
    invoke,
    old_python,
    on_the_cpu,
    partition_count,
)
from harness import BIN
from reference import random_sample, run_reference
from stateful_models import MODELS, Builder, two_signatures

import npu_stack
from npu_stack import litert


def steps_of(content, count=8):
    samples = [random_sample(content, seed) for seed in range(count)]
    return zip(samples, run_reference(content, samples, keeps_state=True), strict=True)


@pytest.mark.parametrize("name", MODELS)
def test_each_step_is_one_job_with_litert_s_results(name, strict):
    content = MODELS[name]()
    model, interpreter = (
        npu_stack.Model(content, "sim"),
        delegated(content, strict, OpResolverType.AUTO),
    )
    stored = npu_stack.Model(npu_stack.Program.load(content, sram="64K").to_bytes())
    before = litert.counters(strict).jobs
    for step, (sample, expected) in enumerate(steps_of(content)):
        assert_all_match(model(*sample), expected, f"step {step}")
        assert_all_match(stored(*sample), expected, f"step {step}, stored")
        assert_all_match(invoke(interpreter, sample), expected, f"step {step}, delegated")
    assert model.device.counters().jobs == litert.counters(strict).jobs - before == 8
    assert partition_count(interpreter) == 1


def test_a_reset_runs_the_initialisation_again():
    content = MODELS["running_sum"]()
    model, ((sample, expected),) = npu_stack.Model(content), steps_of(content, 1)
    model(*sample)
    model.reset_state()
    assert_all_match(model(*sample), expected, "after the reset")


def test_interpreters_of_one_delegate_have_variables_of_their_own(strict):
    content = MODELS["running_sum"]()
    interpreters = [delegated(content, strict) for _ in range(2)]
    for sample, expected in steps_of(content, 3):
        for interpreter in interpreters:
            assert_all_match(invoke(interpreter, sample), expected, "in turns")


def test_variables_stay_with_the_cpu_if_it_runs_a_part(verbose, capfd):
    b = Builder()
    b.initialise("sum", 4)
    total = b.like("ADD", [b.read("sum", 4), b.input("f", (4,))], "Add")
    b.assign("sum", on_the_cpu(b, total))
    content = b.build([b.like("SIN", [b.read("sum", 4)]), total])
    interpreter = delegated(content, verbose)
    for sample, expected in steps_of(content):
        assert_all_match(invoke(interpreter, sample), expected, "partly on the CPU")
    assert litert.counters(verbose).jobs >= 8
    assert re.search("READ_VARIABLE.*CPU: .*variables stay there", capfd.readouterr().err)


def test_signatures_have_one_state_and_one_copy_of_their_weights():
    content, delegate = two_signatures(), litert.delegate(device="sim", strict=True)
    theirs = Interpreter(model_content=content, experimental_op_resolver_type=NO_DEFAULT_DELEGATES)
    ours = Interpreter(model_content=content, experimental_delegates=[delegate])
    add = npu_stack.Model(npu_stack.Program.load(content).to_bytes(), "sim")
    assert add.program.signatures == ("add", "read")
    models = {"add": add, "read": add.signature("read")}
    for step, name in enumerate(["add", "read", "add", "add", "read"]):
        (x,) = random_sample(content, step)
        expected = [theirs.get_signature_runner(name)(x0=x)["y0"]]
        assert_all_match([ours.get_signature_runner(name)(x0=x)["y0"]], expected, name)
        assert_all_match(models[name](x), expected, name)
    for counters in (litert.counters(delegate), add.device.counters()):
        assert counters.jobs == 5
        assert counters.memory_used < 1.2 * 256 * 256 * 4
    assert len(add.program.to_bytes()) < 0.6 * len(content)
    with pytest.raises(npu_stack.Error, match="no signature 'sum'; it has 'add', 'read'"):
        add.signature("sum")


def test_resized_inputs_come_to_share_their_weights():
    b, delegate = Builder(), litert.delegate(device="sim", strict=True)
    content = b.build([b.dense(b.input("f", (1, 256)), weights := b.weights(256, 256))])
    matrix = b.model.buffers[b.graph.tensors[weights.index].buffer].data.view("f").reshape(256, -1)
    interpreter = delegated(content, delegate)
    for rows in range(1, 12):
        x = np.random.default_rng(rows).random((rows, 256), "f")
        assert_all_match(invoke(interpreter, [x]), [x @ matrix.T], f"{rows} rows")
    assert litert.counters(delegate).memory_used < 1.3 * matrix.nbytes


def test_tflite_runtime_keeps_its_variables_on_the_device_too(tmp_path):
    content = MODELS["variable_in_a_branch"]()
    (tmp_path / "m.tflite").write_bytes(content)
    script = f"""if True:
        import numpy as np, tflite_runtime.interpreter as t
        ours = t.load_delegate({str(BIN.parent / "lib/libnpu-litert.so")!r}, {{"strict": "1"}})
        model = t.Interpreter({str(tmp_path / "m.tflite")!r}, experimental_delegates=[ours])
        model.allocate_tensors()
        x, condition = (each["index"] for each in model.get_input_details())
        for step, stores in enumerate([True, False]):
            model.set_tensor(x, np.float32([1, 2, 3]) + step)
            model.set_tensor(condition, [stores])
            model.invoke()
            print(model.get_tensor(model.get_output_details()[0]["index"]).tolist())
    """
    done = subprocess.run([old_python(), "-c", script], capture_output=True, text=True)
    assert done.stdout == "[-1.0, -2.0, -3.0]\n[1.0, 2.0, 3.0]\n", done.stderr
