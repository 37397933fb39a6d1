#!/bin/bash
# What is beyond a limit of docs/limits.md is refused, by name, within little memory and CPU time.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# Far above what a refusal takes, and far below what the inputs would if they were expanded.
CAP_MEGABYTES=1024 CAP_CPU_SECONDS=60

capped() (
	ulimit -t "$CAP_CPU_SECONDS"
	# Sanitizers reserve terabytes of addresses.
	ldd "$BUILD/ibfm" | grep 'lib[at]san' >/dev/null || ulimit -v $((CAP_MEGABYTES * 1024))
	exec timeout $((CAP_CPU_SECONDS * 2)) "$@"
)

# refused PATTERN ARGUMENT...: of ibfm.
refused() {
	local status=0
	capped ibfm "${@:2}" >out 2>err || status=$?
	[[ $status == [12] ]] || fail "ibfm ${*:2} exited with $status: $(head -c 500 err)"
	expect_in err "$1"
}

# repeat COUNT FORMAT: each %d is the number of the repetition.
repeat() {
	awk -v count="$1" -v format="$2" 'BEGIN { for (i = 1; i <= count; i++) printf format, i, i }'
}

# refused_yaml PATTERN, with the file on standard input.
refused_yaml() {
	cat >ibfm.yaml
	refused "$1" check ibfm.yaml
}

test_sizes_of_files() {
	truncate -s 100G huge
	refused '16 MiB' check huge
	refused '16 MiB' import --conf huge
	echo 'routing: {engine: file, tables-file: huge}' | refused_yaml '1024 MiB'
	generate ring 3 1 >fabric.topo
	head -c 65M <(yes 'a,1,b,2') >plan.csv
	refused '64 MiB' topology --from fabric.topo --diff plan.csv
}

test_small_files_that_stand_for_huge_ones() {
	refused '256 MiB' plan - < <(yes '# a comment' | gzip -1)
	repeat 100000 'Unicast lids of switch guid 0x%d\n0xbfff 1\n' >tables
	echo 'routing: {engine: file, tables-file: tables}' | refused_yaml 'more than 268435456 entries'
}

test_yaml() {
	local level
	repeat 100000 '[' | refused_yaml ' 16 '
	{
		echo 'groups: {g0: &g0 [a, b, c, d, e, f, g, h, i, j],'
		for level in {1..12}; do echo "  g$level: &g$level [$(repeat 10 "*g$((level - 1)),")],"; done
		echo '}'
	} | refused_yaml '1,?000,?000'
	{ echo 'groups: {g: [' && repeat 1000001 'a,' && echo ']}'; } | refused_yaml '1,?000,?000'
}

test_drop_ins() {
	mkdir many large
	for ((i = 0; i <= 4096; i++)); do echo 'sweep: {}' >"many/$i.yaml"; done
	echo 'include: ["many/*.yaml"]' | refused_yaml '4,?096'
	{ echo 'sweep: {}' && repeat 1000000 '# some comment\n'; } | tee large/{1,2,3}.yaml >/dev/null
	echo 'include: ["large/*.yaml"]' | refused_yaml '32 MiB'
}

test_groups_and_partitions() {
	local level
	{ echo 'groups:' && repeat 4097 '  g%d: [h%d]\n'; } | refused_yaml '4,?096'
	{
		echo 'groups: {g0: [h],'
		for level in {1..17}; do echo "  g$level: [g$((level - 1))],"; done
		echo '}'
	} | refused_yaml ' 16 '
	{
		echo 'groups: {g0: [h],'
		for level in {1..12}; do echo "  g$level: [$(repeat 10 "g$((level - 1)),")],"; done
		echo '}'
	} | refused_yaml '4,?000,?000'
	{ echo 'partitions:' && repeat 8193 '  - {name: p%d, pkey: %d}\n'; } | refused_yaml '8,?192'
	echo "groups: {$(repeat 65 g): [h]}" | refused_yaml ' 64 '
	echo "groups: {g: [$(repeat 4097 h)]}" | refused_yaml '4,?096'
}

test_classes_and_congestion() {
	{ echo 'qos: {classes: [' && repeat 17 '{name: c%d},' && echo ']}'; } | refused_yaml ' 16 '
	{ echo 'qos: {classes: [{name: c, match: [' && repeat 4097 '{tcp-port: %d},' && echo ']}]}'; } |
		refused_yaml '4,?096'
	echo "qos: {classes: [{name: c, match: [{tcp-port: [$(repeat 257 '%d0,')]}]}]}" | refused_yaml 256
	echo "congestion: {enabled: true, overrides: [$(repeat 257 '{hosts: [h%d], increase: 2},')]}" |
		refused_yaml 256
	echo "congestion: {enabled: true, senders: {table: [$(repeat 1025 '%d,')]}}" | refused_yaml '1,?024'
}

test_opensm_files() {
	repeat 10001 'option%d 1\n' >opensm.conf
	refused '10,?000' import --conf opensm.conf
	{ echo qos-ulps && repeat 100001 'default : 0\n'; } >qos-policy.conf
	refused '100,?000' import --qos-policy qos-policy.conf
}

test_topologies() {
	repeat 100001 'Hca 1 "h%d"\n\n' >nodes.topo
	refused '100,?000' plan nodes.topo
	echo 'Switch 255 "s"' >ports.topo
	refused 254 plan ports.topo
	echo 'include "self.topo"' >self.topo
	refused ' 8 ' plan self.topo
	: >empty.topo
	repeat 1001 'include "empty.topo"\n' >includes.topo
	refused '1,?000' plan includes.topo
	expect_status 2 capped ibfm-sim generate fattree3 254
	expect_in err '100,?000'
}

test_the_daemon_outlasts_an_endless_request() {
	need_programs socat
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	wait_up 1
	prlimit --pid "${PID[ibfmd]}" --cpu="$CAP_CPU_SECONDS"
	tr '\0' '[' </dev/zero | timeout "$PATIENCE" socat - UNIX-CONNECT:ibfmd.sock >/dev/null 2>&1 || true
	{ repeat 1000000 '[' && echo; } | socat -t "$PATIENCE" - UNIX-CONNECT:ibfmd.sock >answer
	expect_equal "$(jq .status answer)" 2
	expect_status 2 ask reload --confirm 86401
	expect_status 2 ask partitions create p --timeout 3601 --wait
	expect_status 0 ask status
	[ "$(awk '/^VmHWM/ { print $2 }' "/proc/${PID[ibfmd]}/status")" -lt $((CAP_MEGABYTES * 1024)) ]
}

run_cases "$@"
