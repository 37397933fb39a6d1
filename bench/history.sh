#!/bin/bash
# On ibsim, with 30 days of history: its size, `ibfm why` beside a pass of ibqueryerrors, the memory
# that each query adds, and how much slower a repair is while history is written.
#
#	[ROUNDS=15] bench/history.sh [RADIX]      default: 36, which has 11,664 hosts
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

radix=${1:-36}
hosts=$((radix * radix * radix / 4))
step=$((hosts / 512))
port=$((20000 + RANDOM % 12000))

# Neither sweeps, passes nor damping may get into the figures.
configure() {
	printf '%s\n' "http: {port: $port}" 'sweep: {period: 1h, audit-period: 0s}' 'damping: {enabled: false}' \
		"health: {interval: 1h, history: {keep: $1}}" >ibfm.yaml
	[ -z "${PID[ibfmd]:-}" ] || ask reload >/dev/null
}

# query TITLE COMMAND...: its seconds, which it leaves in TOOK, and the rise of the daemon's peak memory.
query() {
	local began before
	echo 5 >"/proc/${PID[ibfmd]}/clear_refs"
	before=$(peak_megabytes ibfmd)
	began=$(now)
	"${@:2}" >answer 2>&1 || [ $? = 1 ] || fail "$1: $(<answer)"
	TOOK=$(seconds_since "$began")
	printf '%-44s %8s s %8s MB %10s bytes\n' "$1" "$TOOK" \
		"$(calculate "$(peak_megabytes ibfmd) - $before" 1)" "$(wc -c <answer)"
}

four_times_all_events() {
	local clients=()
	for _ in 1 2 3 4; do
		curl -sf --noproxy '*' "http://127.0.0.1:$port/api/events?since=1000w" | wc -c &
		clients+=($!)
	done
	wait "${clients[@]}"
}

uplink() {
	echo "$(awk -v name="\"leaf$(($1 % (radix - 1) + 1)).1\"" '$1 == "Switch" && $5 == name { print $3 }' \
		fabric.topo)[$((radix / 2 + 2))]"
}

# repair KEEP: sets REPAIR to the seconds for a lost uplink. It is lost just when the routes that moved
# for the one before it are due to be written.
repair() {
	local first second
	repairs=$((repairs + 2))
	first=$(uplink $repairs)
	second=$(uplink $((repairs + 1)))
	configure "$1"
	sleep 2
	seconds_until_up Unlink "$first" >/dev/null
	sleep 0.91
	REPAIR=$(seconds_until_up Unlink "$second")
	seconds_until_up ReLink "$first" >/dev/null
	seconds_until_up ReLink "$second" >/dev/null
}

need_programs ibsim ibqueryerrors curl sqlite3
generate fattree3 "$radix" >fabric.topo
mkdir -m 700 ibfmd.state
"$BUILD/tests/fill-history" fabric.topo ibfmd.state/counters.db 30
start_ibsim fabric.topo
start_ibfmd --once
finish ibfmd
sqlite3 ibfmd.state/events.db "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)
	INSERT INTO events (time, event, is_fault) SELECT 1700000000000000 + i, '{\"time\":\"2023-11-14T22:13:20.000Z\",
	\"severity\":\"warning\",\"kind\":\"link-down\",\"text\":\"' || hex(randomblob(60)) || '\",\"node\":{\"guid\":
	\"0x0002c90200000020\",\"name\":\"leaf1\",\"description\":\"leaf1\",\"type\":\"switch\"},\"port\":3}', i % 2 FROM n"
configure 30d
start_ibfmd --config ibfm.yaml
wait_up 1
POLL=0.5 wait_until status_is '.verdict != "unknown" and .history.bytes > 0' true
sleep 5

echo "fattree3 $radix: 30 days take $(($(stat -c %s ibfmd.state/counters.db) / 1000000)) MB, from $(status_of .history.since)"
query 'why, 512 neighbours, a day' ask why 'h[0-511]' --since 1d
query 'why, 512 hosts from all over, a day' ask why "h[$(seq -s , 0 $step $((511 * step)))]" --since 1d
why=$TOOK
grep '^Checked' answer
query 'why, all hosts, a day' ask why "h[0-$((hosts - 1))]" --since 1d
query 'why, 512 neighbours, 30 days' ask why 'h[0-511]' --since 30d
query 'history of a port, 30 days' ask history h7 --since 30d
query 'nodes --unfit' ask nodes --unfit
query 'nodes --unfit, one host, just after' ask nodes --unfit h7
query cables ask cables
query 'all 200,000 events' ask events --since 1000w
query 'the same four times at once, over HTTP' four_times_all_events
began=$(now)
on_fabric ibqueryerrors >/dev/null 2>&1 || true
printf '\n%-44s %12s %12s %8s\n' seconds ibfm ibqueryerrors ratio
compare 'why for 512 hosts, and one pass' "$why" "$(seconds_since "$began")"

without=() with=() repairs=0
for ((round = 0; round < ${ROUNDS:-15}; round++)); do
	repair 0s
	without+=("$REPAIR")
	repair 30d
	with+=("$REPAIR")
done
echo "repair without history: ${without[*]} s; while it is written: ${with[*]} s"
echo "the median is $(calculate "100 * ($(median "${with[@]}") / $(median "${without[@]}") - 1)" 0)% slower"
