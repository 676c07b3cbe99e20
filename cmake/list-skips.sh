#!/bin/sh
# SPDX-License-Identifier: MIT
# list-skips.sh BUILD: print what the running CTest has skipped, by name and with the reason.
set -eu

for log in "$1"/Testing/Temporary/LastTest*.log.tmp*; do
    [ -f "$log" ] || continue
    awk '
        /^[0-9]+\/[0-9]+ Test: / { test = $3 }
        /^SKIPPED/ { sub(/^SKIPPED:? /, ""); print "skipped in " test ": " $0 }
        after_skip { reason = $0; after_skip = 0 }
        /: Skipped$/ { after_skip = 1 }
        /^\[  SKIPPED \] .* ms\)$/ { print "skipped in " test ": " $4 ": " reason }
    ' "$log"
done
