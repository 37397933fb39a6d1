# shellcheck shell=bash
# What benchmarks share. A script sources this and is then in a scratch directory, with everything
# of tests/system/lib.sh at hand. What it started is ended when it exits.
#
# A benchmark measures ibfm and OpenSM in one run and prints their ratio, since absolute times say
# more about the machine than about either.

PATIENCE=${PATIENCE:-1800}
POLL=0.01
# shellcheck source=../tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tests/system/lib.sh"

# shellcheck disable=SC2034 # relative paths among a script's arguments start here
CALLED_FROM=$PWD
enter_scratch "$(mktemp -d "${TMPDIR:-/tmp}/ibfm-bench.XXXXXX")"
trap 'stop_all; rm -rf "$SCRATCH"' EXIT
set -e

skip() {
	echo "skipped: $*"
	exit 0
}

# calculate EXPRESSION [DECIMALS]
calculate() {
	awk "BEGIN { printf \"%.${2:-3}f\n\", ($1) }"
}

now() {
	echo "$EPOCHREALTIME"
}

# seconds_since TIME
seconds_since() {
	calculate "$EPOCHREALTIME - $1"
}

# await_up NAME: its first SUBNET UP. Polling would take a good part of a core from what is timed.
await_up() {
	local followed follower
	exec {followed}< <(exec timeout "$PATIENCE" tail -c +1 -f --pid "${PID[$1]}" "$1.log")
	follower=$!
	grep -qa 'SUBNET UP' <&"$followed" || fail "$1 did not bring the subnet up: $(tail "$1.log")"
	kill "$follower"
	exec {followed}<&-
}

# seconds_until_up COMMAND...: the seconds from a command on ibsim's console to the next SUBNET UP.
seconds_until_up() {
	local began followed follower
	exec {followed}< <(exec timeout "$PATIENCE" tail -n 0 -f ibfmd.log)
	follower=$!
	sleep 0.1
	began=$(now)
	echo "$*" >&"$CONSOLE"
	grep -qa 'SUBNET UP' <&"$followed"
	seconds_since "$began"
	kill $follower 2>/dev/null || true
	exec {followed}<&-
}

# cpu_seconds NAME: user and system time of a running process, all threads together.
cpu_seconds() {
	sed 's/.*) //' "/proc/${PID[$1]}/stat" |
		awk -v ticks="$(getconf CLK_TCK)" '{ printf "%.2f\n", ($12 + $13) / ticks }'
}

# peak_megabytes NAME: the most memory that a running process has held.
peak_megabytes() {
	awk '/^VmHWM/ { printf "%.1f\n", $2 / 1024 }' "/proc/${PID[$1]}/status"
}

# median NUMBER...
median() {
	printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"
}

# heading TITLE, then for each figure: compare WHAT IBFM OPENSM. The ratio is OpenSM's over ibfm's.
heading() {
	printf '\n%-44s %12s %12s %8s\n' "$1" ibfm OpenSM ratio
}

compare() {
	printf '%-44s %12s %12s %8s\n' "$1" "$2" "$3" \
		"$(awk -v a="$2" -v b="$3" 'BEGIN { if (a > 0) printf "%.1f", b / a; else print "-" }')"
}

# topology_or_tree RECORDING SHAPE RADIX [FILE]: that file, or the recorded fabric, or else the tree.
topology_or_tree() {
	if [ $# -gt 3 ]; then
		(cd "$CALLED_FROM" && cat "$4")
	elif [ -e "$SHARED/fabrics/$1" ]; then
		cat "$SHARED/fabrics/$1"
	else
		generate "$2" "$3"
	fi
}

# cloud_topology [FILE]: by default a cluster of 2,328 hosts, or a tree of that size.
cloud_topology() {
	topology_or_tree hdr-2328.topo fattree3 22 "$@"
}
