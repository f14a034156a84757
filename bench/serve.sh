#!/bin/bash
# The memory and descriptors of `tally serve` after 100 and after 10,000 more scrapes, each on a
# new connection. It needs root.
set -euo pipefail
log=$(mktemp)
tally serve --listen 0 2>"$log" &
server=$!
trap 'kill $server; rm "$log"' EXIT
until address=$(grep -o 'http://.*' "$log"); do
	kill -0 $server
	sleep 0.1
done

after() {
	curl -sf --noproxy '*' -H 'Connection: close' "$address?[1-$1]" >/dev/null
	sleep 0.2
	echo "$(awk '/RssAnon/ { print $2 }' /proc/$server/status) kB and" \
		"$(find /proc/$server/fd -mindepth 1 | wc -l) descriptors"
}
echo "serve: $(after 100) after 100 scrapes; $(after 10000) after 10,000 more"
