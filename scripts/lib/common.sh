# shellcheck shell=bash
# What every script needs: the checkout's place, messages, packages and CMake builds.
# Nothing here reads stdin or writes stdout: those belong to the program that a script runs.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

say() { echo "${0##*/}: $*" >&2; }

# 125 is the status for a failure of our own, as in tally itself.
die() {
	say "$@"
	exit 125
}

# Prints the comment at the top of the script.
usage() { sed -n '2,/^set /s/^# \?//p' "$0"; }

# quietly CMD...: shows a command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1 </dev/null) || {
		echo "$output" >&2
		return 1
	}
}

# shellcheck source=scripts/lib/packages.sh
. "$root/scripts/lib/packages.sh"

# configure FOLDER [OPTION]...: runs CMake, unless it last ran there with the same options.
configure() {
	local folder=$1 cache=$1/CMakeCache.txt stamp=$1/.options
	shift
	if [ -e "$cache" ] && ! grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$cache"; then
		rm -rf "$cache" "$folder/CMakeFiles" # the checkout was moved or copied
	fi
	[ -e "$cache" ] && [ -e "$stamp" ] && [ "$(<"$stamp")" = "$*" ] && return
	local generator=()
	[ -e "$cache" ] || ! command -v ninja >/dev/null || generator=(-G Ninja)
	rm -f "$stamp"
	quietly cmake -S "$root" -B "$folder" "${generator[@]}" "$@" && echo "$*" >"$stamp"
}

# build FOLDER TARGET [CMAKE OPTION]...: one build at a time in each folder.
build() {
	local folder=$1 target=$2
	shift 2
	mkdir -p "$folder" && {
		flock 9 && configure "$folder" "$@" &&
			quietly cmake --build "$folder" --target "$target" --parallel "$(nproc)"
	} 9>"$folder/.lock"
}
