#!/bin/bash
# Runs in the one-CPU guest, where the program pays for all that the reading thread does.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
scripts/guest --cc -O2 -D_GNU_SOURCE bench/intervals.c -o "$folder/intervals"
scripts/guest -t 600 -f "$folder/intervals" intervals
