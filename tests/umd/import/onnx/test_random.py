# SPDX-License-Identifier: MIT
"""Random numbers: ONNX Runtime's for a seed, and otherwise new ones."""

import numpy as np
import onnxruntime as ort
import pytest
from onnx_support import CPU, assert_close, floats, model_of, npu_session, options_of, work_done
from single_nodes import node_model

import npu_stack

LOGITS = np.log(np.array([[1, 2, 3, 4], [5, 1, 1, 3]], "f"))
LOGITS[1, 2] = -np.inf
SEEDED = {
    "RandomNormal": ([], {"shape": [3, 7], "mean": 2.0, "scale": 0.5}),
    "RandomNormalLike": ([np.zeros((5, 3), np.int32)], {"dtype": 1}),
    "RandomUniform": ([], {"shape": [3, 7], "low": -2.0, "high": 5.0}),
    "RandomUniformLike": ([floats(4, 4)], {}),
    "Multinomial": ([LOGITS], {"sample_size": 50}),
}


def cpu_session(model):
    return ort.InferenceSession(model.SerializeToString(), options_of(), providers=CPU)


@pytest.mark.parametrize("seed", [0.0, 7.9, -3.0])
@pytest.mark.parametrize("kind", SEEDED)
def test_a_seed_gives_the_cpus_numbers_run_after_run(kind, seed, capfd):
    inputs, attributes = SEEDED[kind]
    model, feed = node_model(kind, inputs, opset=21, seed=seed, **attributes)
    reference, session = cpu_session(model), npu_session(model)
    loaded = npu_stack.Model(model.SerializeToString())
    for _ in range(3):
        expected = reference.run(None, feed)
        assert_close(loaded(**feed), expected)
        assert_close(session.run(None, feed), expected)
    assert work_done(capfd.readouterr().err)[0] == 3


def test_the_numbers_go_on_when_the_shape_changes():
    model = model_of("(float[n] x) => (float[n] y) { y = RandomNormalLike <seed = 1.0> (x) }")
    reference, session = cpu_session(model), npu_session(model)
    for n in 3, 8, 0, 3:
        assert_close(session.run(None, {"x": floats(n)}), reference.run(None, {"x": floats(n)}))


def test_a_stored_program_draws_numbers_and_a_reset_starts_them_again(tmp_path):
    model, _ = node_model("RandomUniform", [], opset=21, shape=[9], seed=4.0)
    npu_stack.Model(model.SerializeToString()).program.save(tmp_path / "noise.npu")
    reference, loaded = cpu_session(model), npu_stack.Model(tmp_path / "noise.npu")
    first, second = reference.run(None, {}), reference.run(None, {})
    assert_close(loaded(), first)
    assert_close(loaded(), second)
    loaded.reset_state()
    assert_close(loaded(), first)


def test_without_a_seed_no_two_nodes_runs_or_models_agree():
    model = model_of("""() => (float[20000] a, float[20000] b) {
        a = RandomNormal <shape = [20000]> ()
        b = RandomNormal <shape = [20000]> ()
    }""")
    one, other = (npu_stack.Model(model.SerializeToString()) for _ in range(2))
    draws = np.array([*one(), *one(), *other()])
    # These bounds are seven standard deviations or more.
    np.testing.assert_allclose(draws.mean(1), 0, atol=0.07)
    np.testing.assert_allclose(np.cov(draws), np.eye(6), atol=0.07)


def test_bernoulli_gives_ones_as_often_as_its_input_says():
    chances = np.array([[0], [0.1], [0.7], [1]], "f").repeat(20000, 1)
    model, feed = node_model("Bernoulli", [chances], opset=21, seed=5.0)
    (ones,) = npu_stack.Model(model.SerializeToString())(**feed)
    assert set(np.unique(ones)) == {0, 1}
    np.testing.assert_allclose(ones.mean(1), chances[:, 0], atol=0.02)


def test_each_pass_of_a_loop_gets_its_own_numbers():
    model = model_of(
        """() => (float[3, 4] y) {
            y = Loop (n, "") <body = b (int64 i, bool c) => (bool d, float[4] r) {
                d = Identity (c)
                r = RandomUniform <shape = [4], seed = 2.0> ()
            }>
        }""",
        n=np.int64(3),
    )
    assert_close(npu_session(model, fallback=True).run(None, {}), cpu_session(model).run(None, {}))
    with pytest.raises(npu_stack.Error, match="inside a branch or a loop"):
        npu_stack.Model(model.SerializeToString())
