#!/bin/bash
# Builds, and runs benchmarks one at a time, each under a cap on time and memory. It takes long, and
# wants a quiet machine.
#
#	[MINUTES=30] [MEGABYTES=N] [RESULTS=FOLDER] bench/all.sh [NAME...]      default: all of them
#
# A result is kept as NAME.txt when its benchmark ends, and a later run goes on with those that have
# none. What a benchmark printed before it failed or was stopped is in NAME.unfinished. RESULTS is by
# default a folder for this commit in the build directory. MEGABYTES holds for each process, and is
# by default a third of the machine's memory: a simulator and two managers may run at once.
set -uo pipefail
results=${RESULTS:+$(realpath -m "$RESULTS")}
cd "$(dirname "$0")/.." || exit
export BUILD=${BUILD:-build}
minutes=${MINUTES:-30}
megabytes=${MEGABYTES:-$(awk '/^MemTotal/ { print int($2 / 3072) }' /proc/meminfo)}
commit=$(git describe --always --dirty 2>/dev/null || echo unknown)
: "${results:=$BUILD/bench/$commit}"

refuse() {
	echo "bench/all.sh: $*" >&2
	exit 2
}

names=("$@")
for script in bench/*.sh; do
	if [[ $# == 0 && -x $script && $script != bench/all.sh ]]; then
		names+=("$(basename "$script" .sh)")
	fi
done
for name in "${names[@]}"; do
	[[ $name != all && -x bench/$name.sh ]] || refuse "there is no benchmark \"$name\" in bench/"
done
[[ $minutes =~ ^[0-9]*\.?[0-9]+$ && $minutes =~ [1-9] ]] || refuse "MINUTES is not a number above 0"
[[ $megabytes =~ ^[1-9][0-9]*$ ]] || refuse "MEGABYTES is not a whole number above 0"

# `timeout` leads a process group, which holds all that the benchmark has started.
group=
end_group() {
	[ -z "$group" ] || kill "-$1" -- "-$group" 2>/dev/null
}
trap 'end_group TERM; wait; end_group KILL; exit 130' INT TERM HUP

# run NAME
run() {
	local began=$SECONDS status=0 log=$results/$1.unfinished

	echo "commit $commit, $(date -u +%FT%TZ)" >"$log"
	prlimit --data=$((megabytes << 20)) timeout --kill-after=10 "${minutes}m" "bench/$1.sh" \
		>>"$log" 2>&1 </dev/null &
	group=$!
	wait "$group" || status=$?
	end_group KILL
	group=
	case $status in
	0) echo "took $((SECONDS - began)) s" ;;
	124) echo "stopped at the cap of $minutes minutes" ;;
	*) echo "failed with status $status, with $megabytes MB for each process" ;;
	esac >>"$log"
	cat "$log"
	[ $status = 0 ] && mv "$log" "$results/$1.txt"
}

scripts/install-packages scripts/packages/{build,test}.txt && scripts/build "$BUILD" test-programs &&
	mkdir -p "$results" || exit
unfinished=()
for name in "${names[@]}"; do
	printf '\n== bench/%s.sh\n' "$name"
	if [ -e "$results/$name.txt" ]; then
		echo -n 'kept from '
		cat "$results/$name.txt"
	else
		run "$name" || unfinished+=("$name")
	fi
done
printf '\n%d of %d results are in %s\n' $((${#names[@]} - ${#unfinished[@]})) ${#names[@]} "$results"
[ ${#unfinished[@]} = 0 ] || ! echo "unfinished: ${unfinished[*]}"
