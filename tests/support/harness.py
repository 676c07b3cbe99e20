# SPDX-License-Identifier: MIT
"""Runs models with `npu run`, on the in-process device or in a guest, and checks the results."""

import json
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from reference import as_pairs, assert_matches

BIN = Path(os.environ["NPU_BUILD"]) / "bin"
TEFLON = Path(os.environ["NPU_TEFLON"])
PASSES = [
    "cancel-transposes",
    "merge-duplicates",
    "fold-quantization",
    "narrow-weights",
    "fold-constants",
    "fold-padding",
    "fold-batch-norm",
    "fold-activations",
    "fuse-kernels",
    "reuse-memory",
    "keep-in-sram",
    "stripe-layers",
    "double-buffer",
    "prefetch",
]
NO_PASSES = [word for name in PASSES for word in ("--disable-pass", name)]


def npu(*arguments, sim="", status=0):
    result = subprocess.run(
        [BIN / "npu", *map(str, arguments)],
        env={**os.environ, "NPU_DEVICE": "sim", "NPU_SIM": sim, "NPU_CACHE": "off"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == status, result.stderr
    return result


@dataclass
class Case:
    """A model, some samples, and for each sample the expected outputs."""

    name: str
    content: bytes
    samples: list
    expected: list
    exact: list = field(default_factory=list)  # the float outputs that must be equal

    def write(self, folder):
        """Gives the arguments of `npu` that run the case."""
        folder.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "model.tflite").write_bytes(self.content)
        arguments = ["run", folder / "model.tflite", "--strict", "--json", "-o", folder / "out"]
        for index in range(len(self.samples[0])):
            inputs = folder / f"in{index}"
            inputs.mkdir(exist_ok=True)
            for number, sample in enumerate(self.samples):
                np.save(inputs / f"s{number}.npy", as_pairs(sample[index]))
            arguments += ["-i", inputs]
        return arguments

    def outputs(self, folder, number):
        (sample,) = (folder / "out").glob(f"s{number}*")
        count = len(list(sample.iterdir()))
        return [np.load(sample / f"output_{index}.npy") for index in range(count)]

    def check(self, folder, report, device, what):
        assert report["device"] == device
        assert report["counters"]["jobs"] == len(self.samples)
        if any(array.size for array in self.expected[0]):
            assert report["counters"]["bytes_written"] > 0
        for number, expected in enumerate(self.expected):
            pairs = zip(self.outputs(folder, number), expected, strict=True)
            for index, (ours, theirs) in enumerate(pairs):
                where = f"{self.name}, {what}, sample {number}, output {index}"
                assert_matches(ours, as_pairs(theirs), where, index in self.exact)

    def check_in_process(self, folder, sim="", options=()):
        report = json.loads(npu(*self.write(folder), *options, sim=sim).stdout)
        self.check(folder, report, "sim", " ".join([sim, *options]))
        return report


def check_in_guest(cases, folder, devices, machine=()):
    """Boots once with a device for each configuration, and runs every case on every device."""
    program = "npu" if "--arch" in machine else BIN / "npu"
    script = ["set -e"]
    runs = []
    for number, configuration in enumerate(devices):
        node = f"/dev/accel/accel{number}"
        for index, case in enumerate(cases):
            place = folder / f"{number}-{index}"
            command = shlex.join(map(str, [program, *case.write(place), "--device", node]))
            script.append(f"{command} >{shlex.quote(str(place / 'report.json'))}")
            runs.append((case, place, node, configuration))
        script.append(f"cat /sys/class/accel/accel{number}/device/jobs_completed")
    (folder / "run.sh").write_text("\n".join(script) + "\n")
    options = [word for configuration in devices for word in ("--npu", configuration)]
    guest = subprocess.run(
        [BIN / "npu-vm", *machine, *options, "--timeout", "1500", "--", "sh", "run.sh"],
        cwd=folder,
        env={**os.environ, "NPU_CACHE": "off"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert guest.returncode == 0, guest.stderr
    assert guest.stdout.split() == [str(sum(len(case.samples) for case in cases))] * len(devices)
    for case, place, node, configuration in runs:
        case.check(place, json.loads((place / "report.json").read_text()), node, configuration)
