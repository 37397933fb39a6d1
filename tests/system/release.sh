#!/bin/bash
# Holds today's build to what release 0.1.0 stored and offered. See tests/release/README.md.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=release-lib.sh
source "$(dirname "$0")/release-lib.sh"

# expect_kept PINNED FOUND: each line is still there. A member that was null may have any type.
expect_kept() {
	[ -s "$PINNED/$1" ] || fail "nothing is pinned in $1"
	awk -F '\t' -v OFS='\t' 'FILENAME == ARGV[1] { found[$0]; found[$1 OFS $2 OFS "null"]; next }
		!($0 in found)' "$2" "$PINNED/$1" >lost
	[ ! -s lost ] || fail "these lines of $1 are gone, or have changed: $(<lost)"
}

expect_every_record() {
	ibfm state export --state-dir ibfmd.state | jq -S . | diff <(jq -S . "$PINNED/export.json") -
}

copy_directory() {
	rm -rf ibfmd.state
	mkdir -m 700 ibfmd.state
	install -m 600 "$PINNED"/state/* ibfmd.state
}

import_export() {
	rm -rf ibfmd.state
	expect_equal "$(ibfm state import --json --state-dir ibfmd.state "$PINNED/export.json" | jq .records)" \
		"$(jq '[.sections[][]] | length' "$PINNED/export.json")" "the number of records"
}

# upgrade RESTORE: first on a fabric that was powered off, then on one that kept running, where
# hosts' registrations still hold.
upgrade() {
	write_keys
	start_sim "$PINNED/fabric.topo" --no-lids
	put_in_spare
	"$1"
	expect_every_record
	start_ibfmd --config "$CONFIG"
	wait_up 1
	lids | diff <(grep '^lid' "$PINNED/effects.txt") -
	wait_log ibfmd 'link down: "spine0" .* port 2 '
	stop ibfmd
	"$1"
	start_ibfmd --config "$CONFIG"
	wait_up 1
	effects | sort | diff <(sort "$PINNED/effects.txt") -
}

test_its_state_directory_is_opened() {
	echo 'no longer: valid' >ibfm.yaml
	upgrade copy_directory
	expect_in ibfmd.log 'running on the last good configuration'
	expect_equal "$(ask config --json | jq -c .config.congestion.hosts)" '["h1"]' "a last good setting"
	stored_events >events.txt
	expect_kept events.txt events.txt
}

test_its_unconfirmed_reload_stays_rolled_back() {
	{ cat "$INPUTS/stored.yaml" && echo 'sweep: {period: 7s}'; } >ibfm.yaml
	write_keys
	copy_directory
	start_sim "$PINNED/fabric.topo"
	start_ibfmd --config "$CONFIG"
	wait_up 1
	expect_equal "$(ask config --defaults --json | jq -r .config.sweep.period)" 5s "the sweep's period"
}

test_its_export_is_imported() {
	cp "$INPUTS/stored.yaml" ibfm.yaml
	upgrade import_export
}

test_its_options_and_keys_are_documented() {
	usage >today
	expect_kept usage.txt today
	configuration_keys >today
	expect_kept keys.txt today
}

test_its_commands_work() {
	tour cli >today
	expect_kept cli.tsv today
}

test_its_requests_work_on_the_control_socket() {
	tour socket >today
	expect_kept socket.tsv today
}

test_its_offline_commands_work() {
	grep -q 'HAVE_PCAP 1' "$BUILD/config.h" || skip 'built without libpcap'
	tour_offline >today
	expect_kept offline.tsv today
}

test_its_routes_and_metrics_are_served() {
	tour_http >today
	expect_kept http.tsv today
}

run_cases "$@"
