#!/bin/bash
# Reading a log in the order of time, beside `perf report --stats`, by CPU time.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

milliseconds() {
	perf stat -r 5 -x, -e task-clock --log-fd 3 -- "$@" 3>&1 >/dev/null 2>&1 | cut -d, -f1
}

# Each page fault is a sample: 300,000 of them, from two processes.
# shellcheck disable=SC2016 # the inner shell expands it
perf record -q -B -N -g -m 2048 -e page-faults -c 1 -o "$work/log" -- sh -c '
	touch_pages() { for _ in $(seq 600); do dd if=/dev/zero of=/dev/null bs=720k count=1; done; }
	touch_pages & touch_pages; wait' 2>/dev/null
awk -v what="$(bench-log "$work/log")" -v ours="$(milliseconds bench-log "$work/log")" \
	-v theirs="$(milliseconds perf report --stats -i "$work/log")" 'BEGIN {
	printf "%s: %.1f ms, perf report --stats %.1f ms: %.1fx faster\n",
		what, ours, theirs, theirs / ours
}'
