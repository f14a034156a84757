# shellcheck shell=bash disable=SC2154 # stage, strict and limit come from scripts/test
# Runs the steps and test programs of a stage, prints their results and keeps the totals.

passed=0 failed=0 skipped=0 failures=()

begin_stage() {
	echo "== $stage"
	logs=$root/build/logs/$stage
	rm -rf "$logs"
	mkdir -p "$logs"
}

# result WORD NAME DETAIL
result() { printf '%-4s  %-28s %s\n' "$@"; }

# failure NAME DETAIL LOG [COUNT]
failure() {
	result FAIL "$1" "$2"
	awk '{ print "      | " $0 }' "$3"
	failed=$((failed + ${4:-1}))
	failures+=("$stage: $1")
}

# requires CMD...: the stage can run only if this succeeds.
requires() {
	local log=$logs/requires.log
	# It may take minutes to install and download, so its messages show as they come.
	"$@" 2>&1 | tee "$log" && return
	if ((strict)); then
		failure "$stage" "cannot run here" "$log"
	else
		result skip "$stage" "cannot run here: $(tail -n 1 "$log")"
		skipped=$((skipped + 1))
	fi
	return 1
}

# step NAME CMD...: work that has no cmocka cases, and so counts only if it fails.
step() {
	local log=$logs/${1##*/}.log start=$SECONDS
	if "${@:2}" &>"$log"; then
		result ok "$1" "($((SECONDS - start)) s)"
	else
		failure "$1" "exit status $?" "$log"
		return 1
	fi
}

# limited CMD...: the limit ends the command's children too. They are in a process group of their
# own, which Ctrl-C does not reach, so it is passed on.
limited() {
	local status=0
	(trap - INT QUIT && exec timeout -k 10 "$limit" "$@") </dev/null &
	trap 'kill $!; exit 130' INT TERM HUP
	wait $! || status=$?
	trap - INT TERM HUP
	return "$status"
}

# run_test NAME CMD...: runs a cmocka program.
run_test() {
	local log=$logs/$1.log start=$SECONDS status=0 report pass fail skip trouble detail word=ok
	limited env CMOCKA_MESSAGE_OUTPUT=stdout "${@:2}" &>"$log" || status=$?
	report=$(LC_ALL=C awk -v status="$status" -f "$root/scripts/lib/test/cases.awk" "$log")
	read -r pass fail skip trouble <<<"$report"
	passed=$((passed + pass)) skipped=$((skipped + skip))
	detail="$pass passed"
	((!fail)) || detail+=", $fail failed"
	((!skip)) || detail+=", $skip skipped"
	detail+="${trouble:+: $trouble} ($((SECONDS - start)) s)"
	if ((fail)); then
		failure "$1" "$detail" "$log" "$fail"
	else
		((pass)) || word=skip
		result "$word" "$1" "$detail"
	fi
	sed '1d; s/^/      skipped /' <<<"$report"
}

summarise() {
	echo
	((!failed)) || printf 'FAIL  %s\n' "${failures[@]}"
	echo "$passed passed, $failed failed, $skipped skipped"
	((!failed))
}
