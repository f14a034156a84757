#!/bin/bash
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
bench-regions
TALLY_EVENTS='{task-clock,page-faults}:u' PAPI_EVENTS=perf::TASK-CLOCK,perf::PAGE-FAULTS bench-regions
