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
    # hashFiles() sees only the workspace, which the action is not in. If it is in there, the key
    # must not change with what the job builds.
    - id: packages
      shell: bash
      env:
        DEBIAN: ${{ inputs.debian }}
      run: |
        if [ "$DEBIAN" != 12 ] && [ "$DEBIAN" != 13 ]; then
            echo "The input debian must be 12 or 13." >&2
            exit 1
        fi
        cd "$GITHUB_ACTION_PATH"
        sum=$(find CMakeLists.txt Kbuild cmake device firmware include kernel packaging plugins sdk tools umd \
            -name __pycache__ -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
        key=npu-stack-packages-debian$DEBIAN-${sum%% *}
        echo "key=$key" >> "$GITHUB_OUTPUT"
        echo "folder=$RUNNER_TEMP/$key" >> "$GITHUB_OUTPUT"
        # An earlier use of the action in this job has left them.
        if [ -d "$RUNNER_TEMP/$key" ]; then echo "present=true" >> "$GITHUB_OUTPUT"; fi

    - id: restore
      if: steps.packages.outputs.present != 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.packages.outputs.folder }}
        key: ${{ steps.packages.outputs.key }}

    # The folder gets its name only when it is complete.
    - if: steps.packages.outputs.present != 'true' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        DEBIAN: ${{ inputs.debian }}
        FOLDER: ${{ steps.packages.outputs.folder }}
      run: |
        rm -rf "$FOLDER" "$FOLDER.partial"
        mkdir "$FOLDER.partial"
        docker run --rm -v "$GITHUB_ACTION_PATH:/npu-stack:ro" -v "$FOLDER.partial:/packages" \
            "debian:$DEBIAN" /npu-stack/packaging/container/build-packages.sh /packages
        mv "$FOLDER.partial" "$FOLDER"

    # Saved now, since a job that fails later would not save it.
    - if: steps.packages.outputs.present != 'true' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.packages.outputs.folder }}
        key: ${{ steps.packages.outputs.key }}

    - shell: bash
      env:
        DEBIAN: ${{ inputs.debian }}
        FOLDER: ${{ steps.packages.outputs.folder }}
        NPU_ACTION_PACKAGES: ${{ inputs.packages }}
        NPU_ACTION_RUN: ${{ inputs.run }}
        NPU_ACTION_SET_UP: ${{ inputs.set-up }}
        NPU_ACTION_VM_OPTIONS: ${{ inputs.vm-options }}
      run: |
        kvm=()
        if [ -c /dev/kvm ]; then kvm=(--device /dev/kvm); fi
        docker run --rm "${kvm[@]}" -v "$GITHUB_ACTION_PATH:/npu-stack:ro" \
            -v "$FOLDER:/packages:ro" -v "$PWD:$PWD" -w "$PWD" \
            -e NPU_ACTION_PACKAGES -e NPU_ACTION_RUN -e NPU_ACTION_SET_UP -e NPU_ACTION_VM_OPTIONS \
            "debian:$DEBIAN" /npu-stack/packaging/container/run-command.sh /packages
