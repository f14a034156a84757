#!/bin/bash
# `tally list` beside `perf list`, by CPU time. Both list this machine, tracepoints included.
set -euo pipefail

milliseconds() {
	perf stat -r 30 -x, -e task-clock --log-fd 3 -- "$@" 3>&1 >/dev/null 2>&1 | cut -d, -f1
}

awk -v ours="$(milliseconds tally list)" -v theirs="$(milliseconds perf list)" 'BEGIN {
	printf "tally list %.1f ms, perf list %.1f ms: %.1fx faster (target 3x)\n",
		ours, theirs, theirs / ours
}'
