# SPDX-License-Identifier: MIT
name: Run on an emulated NPU
description: Runs a command in a Linux guest that has /dev/accel/accel0, by way of a Debian container.

inputs:
  run:
    description: The shell commands to run in the guest, which has no network
    required: true
  set-up:
    description: Shell commands to run before that in the container, which has the network
    default: ""
  packages:
    description: Debian packages to install into the container
    default: ""
  vm-options:
    description: Options for npu-vm, such as --memory 4G
    default: ""
  debian:
    description: Debian's release, 12 or 13
    default: "13"

runs:
  using: composite
  steps:
    # hashFiles() sees only the workspace, which the action is not in.
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sum=$(find . \( -path ./.git -o -path ./build -o -path './build-*' \) -prune -o -type f -print0 |
            sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=${sum%% *}" >> "$GITHUB_OUTPUT"

    - id: restore
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/npu-stack-packages
        key: npu-stack-packages-debian${{ inputs.debian }}-${{ steps.source.outputs.key }}

    - if: steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        DEBIAN: ${{ inputs.debian }}
      run: |
        docker run --rm -v "$GITHUB_ACTION_PATH:/npu-stack:ro" -v "$RUNNER_TEMP/npu-stack-packages:/packages" \
            "debian:$DEBIAN" /npu-stack/packaging/container/build-packages.sh /packages

    # Saved now, since a job that fails later would not save it.
    - if: steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/npu-stack-packages
        key: ${{ steps.restore.outputs.cache-primary-key }}

    - shell: bash
      env:
        DEBIAN: ${{ inputs.debian }}
        NPU_ACTION_PACKAGES: ${{ inputs.packages }}
        NPU_ACTION_RUN: ${{ inputs.run }}
        NPU_ACTION_SET_UP: ${{ inputs.set-up }}
        NPU_ACTION_VM_OPTIONS: ${{ inputs.vm-options }}
      run: |
        kvm=()
        if [ -c /dev/kvm ]; then kvm=(--device /dev/kvm); fi
        docker run --rm "${kvm[@]}" -v "$GITHUB_ACTION_PATH:/npu-stack:ro" \
            -v "$RUNNER_TEMP/npu-stack-packages:/packages:ro" -v "$PWD:$PWD" -w "$PWD" \
            -e NPU_ACTION_PACKAGES -e NPU_ACTION_RUN -e NPU_ACTION_SET_UP -e NPU_ACTION_VM_OPTIONS \
            "debian:$DEBIAN" /npu-stack/packaging/container/run-command.sh /packages
