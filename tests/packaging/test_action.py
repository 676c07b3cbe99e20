# SPDX-License-Identifier: MIT
"""action.yml's own steps, on a stand-in for GitHub's runner, its cache and Docker."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from places import CHECKOUT

sys.path.insert(0, str(CHECKOUT / "tools"))
from dev import package

TO_JSON = "import json, sys, yaml; json.dump(yaml.safe_load(open(sys.argv[1])), sys.stdout)"

# It "builds" a package that names its release, and logs each run with the package that it got.
DOCKER = """#!/bin/sh
set -eu
for word; do
    case $word in
    *:/packages | *:/packages:ro) folder=${word%:/packages*} ;;
    debian:*) image=$word ;;
    *.sh) script=${word##*/} ;;
    esac
done
mkdir -p "$folder"
if [ "$script" = build-packages.sh ]; then
    echo "build $image" >> "$LOG"
    echo "$image" > "$folder/npu-vm.deb"
    [ ! -e "$LOG.fail" ]
else
    echo "$NPU_ACTION_RUN in $image with $(cat "$folder/npu-vm.deb")" >> "$LOG"
fi
"""


@pytest.fixture(scope="module")
def action():
    command = ["/usr/bin/python3", "-I", "-c", TO_JSON, CHECKOUT / "action.yml"]
    return json.loads(subprocess.check_output(command))


class Runner:
    """Its workspace is the action's folder too, as with `uses: ./`."""

    def __init__(self, action, folder):
        self.action, self.folder = action, folder
        self.workspace, self.temp = folder / "work space", folder / "runner temp"
        self.log = folder / "log"
        for name in package.SOURCES.split():
            (self.workspace / name).mkdir(parents=True)
            (self.workspace / name / "file").write_text(name)
        (folder / "docker").write_text(DOCKER)
        (folder / "docker").chmod(0o755)
        self.new_job()

    def new_job(self):
        shutil.rmtree(self.temp, ignore_errors=True)
        self.temp.mkdir()

    def use(self, **inputs):
        """Gives what Docker and the cache were asked to do."""
        defaults = {name: one.get("default") for name, one in self.action["inputs"].items()}
        self.context = {f"inputs.{name}": value for name, value in (defaults | inputs).items()}
        self.context["runner.temp"] = str(self.temp)
        self.log.write_text("")
        for step in self.action["runs"]["steps"]:
            if all(map(self._holds, filter(None, step.get("if", "").split(" && ")))):
                outputs = self._run(step) if "run" in step else self._cache(step)
                self.context |= {f"steps.{step.get('id')}.outputs.{k}": outputs[k] for k in outputs}
        return self.log.read_text().splitlines()

    def _holds(self, condition):
        name, value = re.fullmatch(r"(\S+) != '(\w+)'", condition).groups()
        return self.context.get(name) != value

    def _expand(self, text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: self.context[match[1]], text)

    def _run(self, step):
        output = self.folder / "output"
        output.write_text("")
        env = {name: self._expand(value) for name, value in step.get("env", {}).items()}
        env |= {"GITHUB_ACTION_PATH": self.workspace, "GITHUB_OUTPUT": output, "LOG": self.log}
        env |= {"RUNNER_TEMP": self.temp, "PATH": f"{self.folder}:{os.environ['PATH']}"}
        command = ["bash", "-eo", "pipefail", "-c", self._expand(step["run"])]
        subprocess.run(command, cwd=self.workspace, env=env, check=True)
        return dict(line.split("=", 1) for line in output.read_text().splitlines())

    def _cache(self, step):
        path, key = (self._expand(step["with"][name]) for name in ("path", "key"))
        entry = self.folder / "cache" / key
        outputs = {"cache-primary-key": key}
        if step["uses"].startswith("actions/cache/save@"):
            shutil.copytree(path, entry)
        elif entry.exists():
            # The runner cannot write over what a container's root has made.
            shutil.copytree(entry, path)
            outputs["cache-hit"] = "true"
        return outputs


@pytest.fixture
def runner(action, tmp_path):
    return Runner(action, tmp_path)


def ran(command, release=13):
    return f"{command} in debian:{release} with debian:{release}"


def test_a_second_use_in_a_job_has_the_first_ones_packages(runner):
    assert runner.use(run="first") == ["build debian:13", ran("first")]
    (runner.workspace / "program").write_text("made by the first use")
    (runner.workspace / "tools/__pycache__").mkdir()
    (runner.workspace / "tools/__pycache__/file.pyc").touch()
    assert runner.use(run="second") == [ran("second")]


def test_a_later_job_builds_nothing_however_often_it_uses_the_action(runner):
    runner.use(run="first")
    runner.new_job()
    assert runner.use(run="second") + runner.use(run="third") == [ran("second"), ran("third")]


def test_each_release_in_one_job_has_its_own_packages(runner):
    runner.use(run="first")
    assert runner.use(run="second", debian="12") == ["build debian:12", ran("second", 12)]
    assert runner.use(run="third") == [ran("third")]


def test_a_change_in_any_source_of_the_packages_builds_them_again(runner):
    runner.use(run="first")
    for name in package.SOURCES.split():
        (runner.workspace / name / "file").write_text("changed")
        assert runner.use(run=name) == ["build debian:13", ran(name)]


def test_what_a_failed_build_left_is_not_used(runner):
    (runner.folder / "log.fail").touch()
    with pytest.raises(subprocess.CalledProcessError):
        runner.use(run="first")
    (runner.folder / "log.fail").unlink()
    assert runner.use(run="second") == ["build debian:13", ran("second")]


def test_another_release_is_refused_by_name(runner, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        runner.use(run="first", debian="11")
    assert "debian must be 12 or 13" in capfd.readouterr().err
