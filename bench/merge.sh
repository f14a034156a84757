#!/bin/bash
# CPU time and peak memory of merging 1,000 and 10,000 results, and of merging that output again.
# Each is a real result of the default events, with a rank and a host of its own.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"
tally stat --json -o sample true
for count in 1000 10000; do
	mkdir "$count"
	awk -v count="$count" '{
		for (rank = 0; rank < count; rank++) {
			line = $0
			sub(/"rank": [a-z0-9]+/, "\"rank\": " rank, line)
			sub(/"host": "[^"]*"/, "\"host\": \"node" int(rank / 64) "\"", line)
			file = count "/" rank ".json"
			print line >file
			close(file)
		}
	}' sample
done
tally merge --json -o all.json 10000

tally compare -r 5 -e task-clock --json \
	'tally merge --json 1000' 'tally merge --json 10000' 'tally merge --json all.json' |
	grep -oE '"(peak-memory|task-clock)", "kind": "[a-z]+", "status": "exact", "value": [0-9.]+' |
	awk '{ value[NR] = $NF / 1e6 } END {
		if (NR != 6) exit 1
		printf "1,000 results: %.0f ms, %.1f MB\n", value[2], value[1]
		printf "10,000 results: %.0f ms, %.1f MB (target under 100 MB)\n", value[4], value[3]
		printf "ten times the results: %.1fx the time (linear is 10x)\n", value[4] / value[2]
		printf "their merged result again: %.0f ms, %.1f MB\n", value[6], value[5]
	}'
