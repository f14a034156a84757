#!/bin/bash
# `tally record` beside `perf record`, both on cpu-clock at 4 kHz unless a line says otherwise.
# Arguments choose among: start size roots unwinding loss slowdown memory.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
export PERF_BUILDID_DIR=$folder/cache

cat >work.py <<'END'
import ast, difflib, inspect, json, re
source = inspect.getsource(difflib)
for _ in range(40):
    tree = ast.parse(source)
    json.loads(json.dumps([ast.dump(node) for node in tree.body]))
    sorted(re.findall(r"\w+", ast.unparse(tree)), key=lambda word: word[::-1])
END
cat >work.cmake <<'END'
function(descend depth)
  string(REGEX REPLACE "[0-4]" "x" text "depth ${depth} of many")
  if(depth GREATER 0)
    math(EXPR depth "${depth} - 1")
    descend(${depth})
  endif()
endfunction()
foreach(round RANGE 20000)
  descend(2)
endforeach()
END
python=("$(python3 -c 'import sys; print(sys.executable)')" work.py)

ours() { tally record -e cpu-clock -o ours "$@" 2>summary; }
theirs() { perf record -q -e cpu-clock -B -N --no-bpf-event --call-graph dwarf -o theirs "$@"; }
median() { sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }
samples_in() { perf script -i "$1" -G -F tid 2>/dev/null | wc -l; }
# say FORMAT EXPRESSIONS
say() { awk "BEGIN { printf \"$1\\n\", $2 }"; }

# The median elapsed milliseconds of so many runs.
milliseconds() {
	local runs=$1 start
	shift
	while ((runs--)); do
		start=${EPOCHREALTIME/[.,]/}
		"$@" >/dev/null 2>&1
		echo "$((${EPOCHREALTIME/[.,]/} - start))e-3"
	done | median
}

start() {
	local a b c
	a=$(milliseconds 21 tally record true)
	b=$(milliseconds 5 perf record true)
	c=$(milliseconds 9 perf record -B -N --no-bpf-event true)
	say "record true: %.1f ms; perf %.0f ms: %.0fx (target 20x)" "$a, $b, $b / $a"
	say "  perf -B -N --no-bpf-event %.0f ms: %.1fx (target 3x)" "$c, $c / $a"
}

bytes_a_sample() { say %.2f "$(stat -c %s "$1") / $(samples_in "$1")"; }

size() {
	local plain packed peer
	ours "${python[@]}" && plain=$(bytes_a_sample ours)
	ours -z "${python[@]}" && packed=$(bytes_a_sample ours)
	theirs "${python[@]}" && peer=$(bytes_a_sample theirs)
	say "log of Python: %.0f bytes a sample; perf %.0f: 1/%.0f (target 1/20)" \
		"$plain, $peer, $peer / $plain"
	say "  with -z %.1f: 1/%.0f (target 1/100)" "$packed, $peer / $packed"
}

# The share of stacks that end where a thread starts, as perf script prints them.
rooted() {
	perf script -i "$1" -F tid,ip,sym --no-inline --max-stack 1024 2>/dev/null | awk -v RS= '
		{ all++; whole += /__libc_start_main|start_thread|clone3?$|_dl_start_user/ }
		END { print 100 * whole / all }'
}

roots_of() {
	local name=$1
	shift
	ours "$@" >/dev/null
	theirs "$@" >/dev/null
	say "whole stacks, $name: %.1f%%; perf %.1f%% (target: no fewer)" \
		"$(rooted ours), $(rooted theirs)"
}

roots() {
	roots_of Python "${python[@]}"
	roots_of "C++ (cmake)" cmake -P work.cmake
	roots_of "200 threads" bench-record work 20 200
}

unwinding() {
	local a b
	a=$(bench-record drain ours | tail -1)
	theirs bench-record work 6000 >/dev/null
	b=$(milliseconds 3 perf script -i theirs -F ip --no-inline)
	b=$(say %f "1000 * $b / $(samples_in theirs)")
	say "decode, unwind and write 17 frames: %.2f us (target 3 us); perf script %.0f us: %.0fx" \
		"$a, $b, $b / $a"
}

loss() {
	ours -F 10000 "${python[@]}"
	theirs -F 10000 "${python[@]}"
	echo "lost at 10 kHz: $(grep -oE '[0-9]+ lost' summary | cut -d' ' -f1) of" \
		"$(samples_in ours) (target 0); perf $(perf script -i theirs -G -F tid \
			--show-lost-events 2>/dev/null | awk '/LOST/ { n += $NF } END { print n + 0 }')"
}

# The CPU time of the program and its recorder, which is its slowdown where no CPU is idle.
slowdown() {
	for _ in $(seq 21); do
		bench-record work 500 >>alone.times
		ours bench-record work 500 >>ours.times
		theirs bench-record work 500 >>theirs.times
	done
	local alone
	alone=$(median <alone.times)
	say "slowdown: %.3fx; under perf %.3fx (target: less)" \
		"$(median <ours.times) / $alone, $(median <theirs.times) / $alone"
}

# The recorder's peak, as its command sees it after so many rounds of work and of new processes.
peak_kb() {
	# shellcheck disable=SC2016 # the inner shell expands these
	ours sh -c 'for _ in $(seq "$0"); do bench-record work 5 >/dev/null; done
		awk "/VmHWM/ { print \$2 }" /proc/$PPID/status' "$1"
}

memory() {
	local short long
	short=$(peak_kb 200)
	long=$(peak_kb 2000)
	say "recorder's peak: %d kB, and %d kB in a run 10x as long: %.2fx (target 1x)" \
		"$short, $long, $long / $short"
}

(($#)) || set -- start size roots unwinding loss slowdown memory
for part; do
	case $part in
	start) start ;; size) size ;; roots) roots ;; unwinding) unwinding ;;
	loss) loss ;; slowdown) slowdown ;; memory) memory ;;
	*) echo "no part is called $part" >&2 && exit 2 ;;
	esac
done
