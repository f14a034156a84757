#!/bin/bash
# What a name from an imported table adds to start-up, beside the same event as a raw code, by CPU
# time. The index holds all the public tables, and Cascade Lake's is the largest of them.
set -euo pipefail

tables=${TALLY_TEST_DATA:-../shared/data}/vendor-events
if [ ! -d "$tables" ]; then
	echo "skipped: the public data $tables is absent"
	exit
fi
XDG_DATA_HOME=$(mktemp -d)
export XDG_DATA_HOME
trap 'rm -r "$XDG_DATA_HOME"' EXIT
tally events import "$tables" >/dev/null
cpuinfo=$XDG_DATA_HOME/cpuinfo
printf '%s\t: %s\n' processor 0 vendor_id GenuineIntel 'cpu family' 6 model 85 stepping 7 >"$cpuinfo"

cost() {
	local encode=(tally encode --machine "$cpuinfo" "$1")
	"${encode[@]}" >/dev/null || return
	perf stat -r 30 -x, -e task-clock --log-fd 3 -- "${encode[@]}" 3>&1 >/dev/null | cut -d, -f1
}

# In turns, so that a change of load meets both alike.
for _ in {1..20}; do
	cost r3f24
	cost l2_rqsts.miss
done | awk '{ mean[NR % 2] += $1 / 20 } END {
	printf "raw code %.2f ms, imported name %.2f ms: %.2fx, %.2f ms more (target under 1 ms)\n",
		mean[1], mean[0], mean[0] / mean[1], mean[0] - mean[1]
}'
