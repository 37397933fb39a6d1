# shellcheck shell=bash
# What system tests share. A test script sources this, defines functions named test_*, and ends
# with `run_cases "$@"`:
#
#	test_ports_become_active() {
#		generate fattree2 8 >fabric.topo
#		start_ibsim fabric.topo
#		start_ibfmd
#		wait_up
#		judge
#	}
#
# Each case runs under `set -e` in a scratch directory of its own, with the built programs on the
# PATH. Whatever it started is ended afterwards, and its output and logs are shown if it fails.
#
# BUILD names the build directory (default: build). KEEP=1 keeps the scratch directories.
# PATIENCE is how many seconds a wait may take (default: 60).

set -u -o pipefail

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD=$(realpath "${BUILD:-$ROOT/build}")
SHARED=${SHARED:-$ROOT/../shared}
PATIENCE=${PATIENCE:-60}
PATH=$BUILD:$BUILD/tests/referee:$PATH:/usr/sbin:/sbin
readonly SKIPPED=77

export LC_ALL=C.UTF-8
# ibsim's preloaded library comes ahead of AddressSanitizer's, and reads past its own buffers.
export ASAN_OPTIONS=verify_asan_link_order=0:suppressions=$ROOT/tests/system/asan.supp
unset IBFM_SOCKET NOTIFY_SOCKET

declare -A PID=() # of what `start` started, by name
SIMULATOR=

# --- Verdicts

fail() {
	echo "failed: $*" >&2
	exit 1
}

skip() {
	echo "$*" >"$SCRATCH/skipped"
	exit $SKIPPED
}

need_programs() {
	local program
	for program; do command -v "$program" >/dev/null || skip "$program is not installed"; done
}

# need_shared FILE: a file below $SHARED, which is not part of the project.
need_shared() {
	[ -e "$SHARED/$1" ] || skip "../shared/$1 is absent"
}

# expect_equal ACTUAL EXPECTED [WHAT]
expect_equal() {
	[ "$1" = "$2" ] || fail "${3:-the value} is '$1', not '$2'"
}

# expect_in FILE PATTERN and expect_not_in FILE PATTERN, with extended regular expressions.
expect_in() {
	grep -qaE -- "$2" "$1" || fail "no '$2' in $1: $(head -c 2000 "$1")"
}

expect_not_in() {
	[ -e "$1" ] || fail "there is no $1"
	! grep -aE -- "$2" "$1" || fail "'$2' is in $1"
}

# expect_status STATUS COMMAND...: leaves the command's output in the files out and err.
expect_status() {
	local status=0
	"${@:2}" >out 2>err || status=$?
	[ $status = "$1" ] || fail "${*:2} exited with $status, not $1: $(tail -n 30 out err)"
}

# --- Waiting

# wait_until COMMAND...: until it succeeds.
wait_until() {
	local deadline=$((SECONDS + PATIENCE))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || fail "waited $PATIENCE s for: $*"
		sleep "${POLL:-0.05}"
	done
}

# log_count NAME PATTERN: the matching lines of NAME.log.
log_count() {
	grep -acE -- "$2" "$1.log" || true
}

running() {
	[ -n "${PID[$1]:-}" ] && kill -0 "${PID[$1]}" 2>/dev/null
}

has_logged() {
	local alive=true
	[ -z "${PID[$1]:-}" ] || running "$1" || alive=false
	[ "$(log_count "$1" "$2")" -lt "$3" ] || return 0
	$alive || fail "$1 ended without logging '$2'"
	return 1
}

# wait_log NAME PATTERN [COUNT]: until NAME.log has that many matching lines.
wait_log() {
	wait_until has_logged "$1" "$2" "${3:-1}"
}

# wait_up [COUNT [NAME]]: until a manager has logged SUBNET UP that often.
wait_up() {
	wait_log "${2:-ibfmd}" 'SUBNET UP' "${1:-1}"
}

# --- Processes

# start NAME COMMAND...: in the background, with its output in a fresh NAME.log.
start() {
	[ ! -e "$1.log" ] || mv "$1.log" "$1.${#PID[@]}.$RANDOM.log"
	: >"$1.log"
	"${@:2}" >>"$1.log" 2>&1 <"${INPUT:-/dev/null}" &
	PID[$1]=$!
}

# finish NAME: waits for it to end by itself, and returns its exit status.
finish() {
	local pid=${PID[$1]}
	wait_until has_ended "$1"
	unset "PID[$1]"
	wait "$pid" 2>/dev/null
}

has_ended() {
	! running "$1"
}

# stop NAME [SIGNAL]: ends it, and leaves its exit status in STATUS.
# shellcheck disable=SC2034
stop() {
	kill -"${2:-TERM}" "${PID[$1]}" 2>/dev/null || true
	kill -CONT "${PID[$1]}" 2>/dev/null || true
	STATUS=0
	finish "$1" || STATUS=$?
}

stop_all() {
	local name
	for name in "${!PID[@]}"; do kill -KILL "${PID[$name]}" || true; done 2>/dev/null
	for name in "${!PID[@]}"; do wait "${PID[$name]}" || true; done 2>/dev/null
	PID=()
}

# A TCP port that nothing here uses, from below those that the kernel hands out.
free_port() {
	local port
	while port=$((20000 + SRANDOM % 12000)); grep -qs ":$(printf %04X $port) " /proc/net/tcp{,6}; do :; done
	echo $port
}

# --- Simulators. What follows works on whichever of the two was started last.

# generate SHAPE ARGUMENT...: a topology file, on standard output.
generate() {
	ibfm-sim generate "$@"
}

# [LFT_ENTRIES=N] start_ibsim TOPOLOGY
start_ibsim() {
	need_programs ibsim ibsim-run
	export IBSIM_SOCKNAME=ibfm-test-$BASHPID-$RANDOM
	SIMULATOR=ibsim
	rm -f ibsim.console
	mkfifo ibsim.console
	exec {CONSOLE}<>ibsim.console
	local nodes switches ports
	read -r nodes switches ports < <(awk '
		sub(/^[ \t]*Switch[ \t]*/, "") { switches++; nodes++; ports += $1 + 1 }
		sub(/^[ \t]*(Ca|Hca|Rt)[ \t]*/, "") { nodes++; ports += $1 + 1 }
		END { print nodes + 16, switches + 16, ports + 256 }' "$1")
	INPUT=ibsim.console start ibsim stdbuf -oL ibsim -s -N "$nodes" -S "$switches" -P "$ports" \
		-L "${LFT_ENTRIES:-49152}" "$1"
	wait_log ibsim 'Network simulator ready'
}

# ibsim_do COMMAND: gives a command to ibsim's console, and waits until it has been carried out.
ibsim_do() {
	local mark=mark$RANDOM$RANDOM
	printf '%s\n#%s\n' "$*" "$mark" >&"$CONSOLE"
	wait_log ibsim "$mark"
}

# start_sim TOPOLOGY [OPTION...]
start_sim() {
	SIMULATOR=ibfm-sim
	start sim ibfm-sim serve "$@" --socket "$SCRATCH/sim.sock"
	wait_log sim ready
}

# sim_do FAULT ARGUMENT...
sim_do() {
	ibfm-sim ctl --socket "$SCRATCH/sim.sock" "$@"
}

# Sets ATTACH to the words that run a command at $NODE, or else at the fabric's first node.
attach() {
	case $SIMULATOR in
	ibsim) ATTACH=(env ${NODE:+"SIM_HOST=$NODE"} ibsim-run) ;;
	ibfm-sim) ATTACH=(ibfm-sim exec --socket "$SCRATCH/sim.sock" ${NODE:+--node "$NODE"} --) ;;
	*) fail "no simulator was started" ;;
	esac
}

# [NODE=...] on_fabric COMMAND...
on_fabric() {
	attach
	timeout -k 5 "${LIMIT:-$PATIENCE}" "${ATTACH[@]}" "$@"
}

# [NODE=...] start_on_fabric NAME COMMAND...
start_on_fabric() {
	attach
	start "$1" "${ATTACH[@]}" "${@:2}"
}

# [NODE=...] [NAME=ibfmd] start_ibfmd [OPTION...]: with NAME.sock, NAME.state and NAME.log.
# shellcheck disable=SC2120
start_ibfmd() {
	local name=${NAME:-ibfmd}
	start_on_fabric "$name" ibfmd --socket "$SCRATCH/$name.sock" \
		--state-dir "$SCRATCH/$name.state" "$@"
}

# [NAME=ibfmd] ask COMMAND...: runs `ibfm` against that daemon.
ask() {
	timeout "$PATIENCE" ibfm --socket "$SCRATCH/${NAME:-ibfmd}.sock" "$@"
}

# [NAME=ibfmd] status_of FILTER: a jq filter over the status, whatever its health.
status_of() {
	{ ask status --json || true; } | jq -r "$1"
}

# [NAME=ibfmd] status_is FILTER VALUE, for wait_until.
status_is() {
	[ "$(status_of "$1" 2>/dev/null)" = "$2" ]
}

# [NODE=...] [NAME=opensm] start_opensm [OPTION...]: reads none of the machine's own files.
# shellcheck disable=SC2120
start_opensm() {
	local name=${NAME:-opensm}
	need_programs opensm
	mkdir -p "$name.state"
	OSM_CACHE_DIR=$SCRATCH/$name.state OSM_TMP_DIR=$SCRATCH/$name.state \
		start_on_fabric "$name" opensm -F /dev/null -P "$SCRATCH/$name.state/partitions.conf" \
		-f "$SCRATCH/$name.log" -d2 "$@"
}

# [NODE=...] referee_passes [OPTION...]: whether the fabric is sound. See `figure`.
referee_passes() {
	on_fabric referee "$@" >referee.out 2>referee.err
}

# The same, as an assertion.
# shellcheck disable=SC2120
judge() {
	referee_passes "$@" || fail "the referee objects: $(cat referee.out referee.err)"
}

# figure NAME: from the referee's last run.
figure() {
	sed -n "s/^$1=//p" referee.out
}

# --- Running cases

enter_scratch() {
	SCRATCH=$1
	cd "$SCRATCH" || exit
	trap stop_all EXIT
	trap 'exit 1' INT TERM HUP
}

show_failure() {
	local file
	for file in "$1/output" "$1"/*.log; do
		[ ! -s "$file" ] || { echo "--- ${file##*/}" && tail -n 40 "$file" | cut -c -1200; }
	done | sed 's/^/    /'
}

# A program that a sanitizer stopped fails its case, whether or not the case noticed.
run_case() {
	local title scratch status began=$SECONDS
	title="$(basename "$0" .sh): ${1#test_}"
	scratch=$(mktemp -d "${TMPDIR:-/tmp}/ibfm-test.XXXXXX")
	(
		enter_scratch "$scratch"
		set -eE
		trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
		"$1"
	) >"$scratch/output" 2>&1 </dev/null
	status=$?
	! grep -qsaE 'ERROR: [A-Za-z]+Sanitizer|runtime error:' "$scratch"/*.log || status=1
	if [ $status = 0 ]; then
		echo "ok $title ($((SECONDS - began)) s)"
	elif [ $status = $SKIPPED ] && [ -e "$scratch/skipped" ]; then
		echo "skip $title ($(<"$scratch/skipped"))"
		status=0
	else
		echo "FAIL $title"
		show_failure "$scratch"
	fi
	if [ -n "${KEEP:-}" ]; then echo "    kept $scratch"; else rm -rf "$scratch"; fi
	return $status
}

cases_in_order() (
	shopt -s extdebug
	compgen -A function test_ | while read -r name; do declare -F "$name"; done |
		sort -k 2,2n | cut -d ' ' -f 1
)

# run_cases [PREFIX...]: every case, or those whose name after test_ starts so.
run_cases() {
	local name prefix ran=0 failed=0
	for name in $(cases_in_order); do
		for prefix in "${@:-}"; do
			[[ $name == test_$prefix* ]] || continue
			ran=1
			run_case "$name"
			# Testing the call itself would switch `set -e` off inside the case.
			# shellcheck disable=SC2181
			[ $? = 0 ] || failed=1
			break
		done
	done
	[ $ran = 1 ] || fail "no case matches '$*'"
	exit $failed
}
