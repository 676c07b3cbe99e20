#!/bin/sh
# SPDX-License-Identifier: MIT
# run-command.sh FOLDER: what the GitHub action does in its container, with our packages in FOLDER.
# Its inputs come as NPU_ACTION_* variables, so that no shell reads them twice.
set -euf

: "${NPU_ACTION_RUN:?the action needs the input run}"
# What root makes here would otherwise be beyond the job's later steps.
trap 'chown -hR --from=root --reference=. .' EXIT

# shellcheck disable=SC2086 # a list of words
"$(dirname "$0")/install-packages.sh" "$1" ${NPU_ACTION_PACKAGES-}
sh -ec "${NPU_ACTION_SET_UP-}"
# The guest has no network, so set-up fetches for it, to anywhere. The container is the boundary:
# it has nothing of the runner's but the job's folder.
# shellcheck disable=SC2086 # a list of words
npu-vm --ro / ${NPU_ACTION_VM_OPTIONS-} -- sh -ec "$NPU_ACTION_RUN" < /dev/null
