#!/bin/bash
# On ibsim: a pass over all port counters beside ibqueryerrors, what a scrape costs, and how much
# slower a repair is while both go on.
#
#	[ROUNDS=7] bench/health.sh [RADIX]      default: 36, which has 11,664 hosts
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

radix=${1:-36}
port=$((20000 + RANDOM % 12000))

# Neither sweeps nor damping may get into the figures. Turning the counters on starts a pass.
configure() {
	printf '%s\n' "http: {port: $port}" 'sweep: {period: 1h, audit-period: 0s}' \
		'damping: {enabled: false}' "health: {enabled: $1, interval: 1h}" >ibfm.yaml
	[ -z "${PID[ibfmd]:-}" ] || ask reload >/dev/null
}

scrape() {
	curl -sf --noproxy '*' "http://127.0.0.1:$port/metrics"
}

scrape_forever() {
	while scrape >/dev/null; do :; done
}

await_pass() {
	POLL=0.5 wait_until status_is ".counters.passes > $1" true
}

# repair BUSY: sets REPAIR to the seconds for a lost uplink, each time another. Idle or busy, the same steps lead to it.
repair() {
	local cable
	cable="$(awk -v name="\"leaf$((++repairs % (radix - 1) + 1)).1\"" '$1 == "Switch" && $5 == name { print $3 }' \
		fabric.topo)[$((radix / 2 + 2))]"
	configure "$1"
	! $1 || start scraper scrape_forever
	sleep "$(calculate "$later / 5")"
	REPAIR=$(seconds_until_up Unlink "$cable")
	! $1 || stop scraper
	configure false
	seconds_until_up ReLink "$cable" >/dev/null
	sleep 2
}

need_programs ibsim ibqueryerrors curl
generate fattree3 "$radix" >fabric.topo
start_ibsim fabric.topo
configure true
start_ibfmd --config ibfm.yaml
wait_up 1
await_pass 0
first=$(status_of .counters.last_pass_seconds)
configure false
configure true
await_pass 1
later=$(status_of .counters.last_pass_seconds)

began=$(now)
on_fabric ibqueryerrors >/dev/null 2>&1 || true
errors_only=$(seconds_since "$began")
began=$(now)
on_fabric ibqueryerrors --counters >/dev/null 2>&1 || true
traffic_only=$(seconds_since "$began")

sent=$(status_of .mads.sent)
began=$(now)
bytes=$(scrape | wc -c)
took=$(seconds_since "$began")
sent=$(($(status_of .mads.sent) - sent))
sent_at_rest=$(status_of .mads.sent)
sleep "$took"
sent_at_rest=$(($(status_of .mads.sent) - sent_at_rest))

configure false
idle=() busy=() repairs=0
for ((round = 0; round < ${ROUNDS:-7}; round++)); do
	repair false
	idle+=("$REPAIR")
	repair true
	busy+=("$REPAIR")
done

printf '%-44s %12s %12s %8s\n' "fattree3 $radix, seconds" ibfm ibqueryerrors ratio
compare 'first pass, and ibqueryerrors' "$first" "$errors_only"
compare 'a later pass, and ibqueryerrors' "$later" "$errors_only"
compare 'a later pass, and ibqueryerrors --counters' "$later" "$traffic_only"
echo "a scrape: $((bytes >> 20)) MiB in $took s, with $sent MADs sent meanwhile ($sent_at_rest in as long a rest)"
echo "repair when idle: ${idle[*]} s; during a pass and scrapes: ${busy[*]} s"
echo "the median is $(calculate "100 * ($(median "${busy[@]}") / $(median "${idle[@]}") - 1)" 0)% slower"
