#!/bin/bash
# Counts the instructions of a user-space read in the guest, where they are exact.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
scripts/guest --cc -O2 -D_GNU_SOURCE bench/userread.c -o "$folder/userread"
scripts/guest -f "$folder/userread" sh -c 'echo 1 >/proc/sys/kernel/perf_user_access; userread'
