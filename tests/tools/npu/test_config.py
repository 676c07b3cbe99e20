# SPDX-License-Identifier: MIT
"""`npu compile` from a YAML file. The same flags say what each file must give."""

import pytest
from cli_support import NPU, assert_refused, execute, npu
from small_models import write_network

CONFIG = """\
# für das Gerät
model: ../model.tflite
output: out.npu
target:
  sram: 64K
  macs: 256
input_shape:
  picture: [2, 8, 8, 16]
fp16_outputs: true
fc-weights: 4-clipped
disable_pass: [fold-activations]
"""
FLAGS = {
    "--target": "sram=64K,macs=256",
    "--input-shape": "picture=2x8x8x16",
    "--fc-weights": "4-clipped",
    "--disable-pass": "fold-activations",
}


@pytest.fixture
def config(tmp_path):
    write_network(tmp_path / "model.tflite")
    (tmp_path / "settings").mkdir()
    path = tmp_path / "settings/model.yaml"
    path.write_text(CONFIG, encoding="utf-8")
    return path


def from_flags(config, flags, *switches):
    folder = config.parents[1]
    words = [word for pair in flags.items() for word in pair]
    npu("compile", folder / "model.tflite", "-o", folder / "flags.npu", *words, *switches)
    return (folder / "flags.npu").read_bytes()


def from_config(config, *flags):
    npu("compile", config, *flags)
    return config.with_name("out.npu").read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        CONFIG.encode(),
        CONFIG.replace("\n", "\r\n").encode("utf-8-sig") + b"\r\n \r\n\t\r\n",
        CONFIG.replace("\n", "\r").encode("cp1252"),
        CONFIG.encode("utf-16"),
        f"---\n{CONFIG}---\n".encode(),
        CONFIG.replace("[2, 8, 8, 16]", "2x8x8x16").replace("true", "yes").strip().encode(),
    ],
    ids=["plain", "windows", "old", "utf-16", "markers", "spellings"],
)
def test_each_way_of_saving_the_file_gives_the_program_of_its_flags(config, content):
    config.write_bytes(content)
    assert from_config(config) == from_flags(config, FLAGS, "--fp16-outputs")


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--sram", "1M"),
        ("--input-shape", "picture=3x8x8x16"),
        ("--input-shape", "3x8x8x16"),
        ("--fc-weights", "off"),
        ("--disable-pass", "keep-in-sram"),
    ],
)
def test_a_flag_overrides_its_key_and_no_other(config, flag, value):
    assert from_config(config, flag, value) == from_flags(
        config, FLAGS | {flag: value}, "--fp16-outputs"
    )


def test_flags_turn_a_switch_off_and_replace_the_target_and_the_output(config, tmp_path):
    config.write_text(CONFIG + "sram: 128K\n", encoding="utf-8")
    npu("compile", config, "--no-fp16-outputs", "--target", "sram=1M", "-o", tmp_path / "other")
    assert (tmp_path / "other").read_bytes() == from_flags(config, FLAGS | {"--sram": "1M"})
    assert list(config.parent.iterdir()) == [config]


def test_the_file_asks_for_c_reports_and_dumps_beside_itself(config):
    more = "emit: c\nsymbol: net\nreport: memory\ndump_passes: dumps\noutput_tensor: features\n"
    config.write_text(CONFIG + more, encoding="utf-8")
    assert "Memory" in npu("compile", config)
    source = config.with_name("out.npu").read_text()
    assert "net_size" in source
    assert "output 0: 'features'" in source
    assert "conv_2d" in (config.parent / "dumps/00-input.txt").read_text()


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("fp16_outputs", "fp16_output", 9, ["fp16_output: unknown key", "fp16_outputs"]),
        ("true", "maybe", 9, ["maybe", "true or false"]),
        ("macs", "lanes", 6, ["lanes", "macs"]),
        ("64K", "3", 5, ["sram=3"]),
        ("macs: 256", "sram: 1M", 6, ["twice"]),
        ("fp16_outputs: true", "fc_weights: 8", 10, ["twice"]),
        ("[2, 8,", "[-1, 8,", 8, ["-1x8x8x16"]),
        ("4-clipped", "3", 10, ["'3'"]),
        ("4-clipped", "[8, 4]", 10, ["one value"]),
        (" 4-clipped", "", 10, ["missing"]),
        (" [fold-activations]", "\n- fold-activations\n- folding", 13, ["'folding'"]),
        ("  macs", "    macs", 6, ["not valid YAML"]),
        ("  sram", "\tsram", 5, ["not tabs"]),
        ("fp16_outputs", "---\nfp16_outputs", 10, ["second document"]),
    ],
)
def test_a_mistake_is_named_with_its_line(config, old, new, line, words):
    config.write_bytes(CONFIG.replace(old, new).replace("\n", "\r\n").encode())
    assert_refused(execute(NPU, "compile", config), f"{config}:{line}: ", *words)
    assert list(config.parent.iterdir()) == [config]


@pytest.mark.parametrize(
    ("content", "word"),
    [("", "empty"), ("output: a\n", "no model"), ("- a\n", "key: value"), ("[" * 9999, "YAML")],
    ids=["empty", "no-model", "list", "deep"],
)
def test_a_file_that_is_no_configuration_is_refused(config, content, word):
    config.write_text(content)
    assert_refused(execute(NPU, "compile", config), config, word)


def test_a_name_in_a_code_page_is_not_guessed(config):
    config.write_bytes("model: ../model.tflite\noutput: модель.npu\n".encode("cp1251"))
    assert_refused(execute(NPU, "compile", config), f"{config}:2: ", "not UTF-8")


def test_the_program_may_not_replace_its_configuration(config):
    assert_refused(execute(NPU, "compile", config, "-o", config), "YAML", status=2)
    assert config.read_text(encoding="utf-8") == CONFIG
