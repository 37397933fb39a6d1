# shellcheck shell=bash
# What tests/release/record asks of a release, and release.sh of today's build. Each function
# prints what it finds as lines, so that the two can be compared.
# shellcheck source=http-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/http-lib.sh"

INPUTS=$ROOT/tests/release
PINNED=$INPUTS/0.1.0
# The stored copy of a configuration names its files, and this name is the same on every machine.
# shellcheck disable=SC2034
CONFIG=/proc/self/cwd/ibfm.yaml

write_keys() {
	(umask 077 && echo 0x1234 >key && echo 0x1233 >old-key)
}

# --- Names

command_names() {
	ibfm --help | sed -nE '/^Commands/,/^$/ s/^  ([a-z]+( [a-z]+)?)  .*/\1/p'
}

# options_of COMMAND...
options_of() {
	"$@" --help | sed -nE 's/^ +((-.), )?(--[a-z0-9-]+).*/\3 \2/p' | grep -o '[^ ]*' | sed "s/^/$* /"
}

usage() {
	local command
	# shellcheck disable=SC2086 # a command may have two words
	command_names | while read -r command; do options_of ibfm $command; done
	options_of ibfmd
}

configuration_keys() {
	sed -nE 's/\\-/-/g; s/^\\fB(.*)\\fR: .*/\1/p' "$BUILD/man/settings.roff"
}

# --- The stored state

# SA requests from h1, whose GID this is.
H1=fe800000000000000002c90300000031

sa_ask() {
	NODE=h1 on_fabric "$BUILD/tests/sa-ask"
}

put_in_spare() {
	sim_do describe h7 spare
	sim_do guid h7 0x5000
}

lids() {
	ask nodes --json | jq -r '.nodes[] | "lid \(.guid) \(.lid)"'
}

# What the records stand for, as the daemon and the ports show it. Damping is left out, since it
# ends by the calendar.
effects() {
	lids
	ask partitions show job --json | jq -c '.. | objects | select(.guid) | ["member", .guid, .membership]'
	ask partitions --json | jq -c '.partitions[] | ["partition", .name, .pkey]'
	ask hosts --all --json | jq -c '.bound[] | ["name", .name, .guid]'
	ask maintenance --json | jq -c '(.freeze | ["freeze", .user, .reason, .since]),
		(.drains[] | ["drain", .node_guid, .port, .reason, .since]),
		(.replacements[] | ["replacement", .old_guid, .new_guid, .reason, .since])'
	ask groups --members --json | jq -c '.groups[] | ["group", .mgid, .mlid, [.members[]?.guid]]'
	on_fabric smpquery -y 0x1234 pkeys "$(lid_of h4)" | sed -n '1s/^/pkeys /p'
	printf '%s\n' 'services 0x12 0x31 0 key=1' 'subscriptions 0x12 0xf3 0 key=1' \
		"aliases 0x12 0x30 0x1 key=1 0=$(printf %04x "$(lid_of h1)")" | sa_ask
}

lid_of() {
	ask node "$1" --json | jq '.nodes[0].lid'
}

stored_events() {
	ask events --json --limit 10000 | jq -c '.events[] | [.time, .kind, .user, .text]'
}

# --- A tour of the commands

# members LABEL: the path and type of each member of the JSON values on standard input.
members() {
	jq -r --arg source "$1" 'paths as $path
		| "\($source)\t\($path | map(if type == "number" then "[]" else ".\(.)" end) | add)\t\(getpath($path) | type)"'
}

# as_request COMMAND ARGUMENT...: by the rule of docs/reference/interfaces.md.
as_request() {
	jq -nc '$ARGS.positional | {version: 1, command: .[0], arguments: (reduce (.[1:][]
		| capture("^(--)?(?<name>[a-z0-9-]+)(?<sign>[:+]?=)?(?<value>.*)")) as $word ({};
			.[$word.name | gsub("-"; "_")] |= (
				if $word.sign == "=" then $word.value
				elif $word.sign == ":=" then $word.value | tonumber
				elif $word.sign == "+=" then . + [$word.value]
				else true end)))}' --args -- "$@"
}

# [EXPECT=STATUS] call COMMAND ARGUMENT...: through $WAY, which is cli or socket. An operand is
# name=text or name+=item; an option is --name, --name=text or --name:=number.
call() {
	local word words=()
	if [ "$WAY" = socket ]; then
		as_request "$@" | socat -t "$PATIENCE" - "UNIX-CONNECT:${NAME:-ibfmd}.sock,shut-none" >answer
		expect_equal "$(jq -s 'last.status' answer)" "${EXPECT:-0}" "the status of $* ($(<answer))"
		jq '.result // .item' answer >out
	else
		for word in "${@:2}"; do
			if [[ $word == --* ]]; then words+=("${word/:=/=}"); else words+=("${word#*=}"); fi
		done
		# shellcheck disable=SC2086 # a command may have two words
		expect_status "${EXPECT:-0}" ask $1 "${words[@]}" --json
	fi
	members "$1" <out >>found
}

# offline COMMAND ARGUMENT...: one that the program carries out by itself.
offline() {
	# shellcheck disable=SC2086
	expect_status "${EXPECT:-0}" on_fabric ibfm $1 "${@:2}" --json
	members "$1" <out >>found
}

start_site() {
	need_programs curl socat
	cp "$PINNED/fabric.topo" .
	cp "$INPUTS/every-key.yaml" ibfm.yaml
	write_keys
	echo '0x0002c90300000010 "h0 mlx5_0"' >names
	echo '{}' >http.yaml
	start_sim fabric.topo
	sim_do degrade h8 1 1xQDR
	sim_do raise h5 1 SymbolErrorCounter 12
	start_ibfmd --config ibfm.yaml
	wait_up 1
	wait_until status_is '.counters.passes > 1' true
}

tour_reports() {
	call trace source=h0 destination=h9 --sl:=0
	call topology --format=json
	call links
	call links --errors
	call links --degraded
	call top --by=errors --count:=3
	call nodes pattern='*'
	call node name=leaf1 --live
	call node name=h5
	call groups --members subject=h1
	call groups
	call config --defaults
	call qos
	call 'qos explain' source=h0 destination=h6 --service=nfs-rdma --partition=tenant --traffic-class:=8
	call congestion --recheck
	call 'congestion table' host=h1
	sim_do congested leaf0 1 "$(lid_of h1)" "$(lid_of h0)" 0
	call 'congestion log'
	call status
}

tour_partitions() {
	local wait=(--wait --timeout:=50)
	# The upgrade step for a default partition that is open. The release has no such command.
	if command_names | grep -x 'partitions isolate' >/dev/null; then call 'partitions isolate' "${wait[@]}"; fi
	call 'partitions create' name=job --pkey:=48 --ipoib --mtu:=4096 --index0 "${wait[@]}"
	call 'partitions add' name=job host+=h8 host+=h9 --membership=limited "${wait[@]}"
	call partitions
	[ "$WAY" = socket ] || call 'partitions show' name=job
	call 'partitions reach' source=h0 destination=h6
	call 'partitions remove' name=job host+=h8 "${wait[@]}"
	call 'partitions delete' name=job "${wait[@]}"
	if command_names | grep -x 'partitions isolate' >/dev/null; then call 'partitions isolate' --undo "${wait[@]}"; fi
	sim_do describe h10 'h3 mlx5_0'
	wait_until a_name_is_claimed
	call hosts --all
	call 'hosts accept' host+=h3
	call 'hosts forget' host+=h3
}

a_name_is_claimed() {
	{ ask hosts --json || true; } | jq -e '.waiting[0]' >/dev/null
}

tour_maintenance() {
	call drain place=spine1:3 --force --reason=bent
	call 'port disable' place=spine0:2 --force --reason=bent
	sim_do power h7 off
	wait_until status_is .hosts 17
	put_in_spare
	wait_until status_is .hosts 18
	call replace old=h7 new=spare --force --reason=broken
	call freeze --reason=audit
	EXPECT=1 call undrain place=spine1:3
	call maintenance
	call unfreeze
	call undrain place=spine1:3
	call 'port enable' place=spine0:2 --force
	call 'port reset' place=spine1:1 --force --reason=retrain
	call rebalance --dry-run
	call rebalance
	sed -i 's/share: 30%/share: 40%/; s/both: \[h4\]/both: [h5]/' ibfm.yaml
	call reload --dry-run
	call reload --confirm:=600
	call confirm
	call events --host='*' --kind=link-down --since=1h --limit:=5
	call events
}

standby_is_ready() {
	ask managers --json | jq -e 'any(.managers[]; .up_to_date)' >/dev/null
}

tour_mastership() {
	NODE=h12 NAME=standby start_ibfmd --config ibfm.yaml --priority 1
	wait_until standby_is_ready
	call managers
	NAME=standby call preview
	call handover node=h12
	call handover --end
}

# tour cli|socket
tour() {
	WAY=$1
	start_site
	echo "join 0x2 0x38 0x10083 0=ff12401bffff000000000000ffffffff 16=$H1 40=ffff 48=01" | sa_ask >answers
	tour_reports
	tour_partitions
	tour_maintenance
	tour_mastership
	sort -u found
}

tour_offline() {
	local port=(--device mlx5_0 --port 1) guid=(--guid 0x0002c90300000011) config=(--config ibfm.yaml)
	start_site
	export IBFM_SOCKET=$SCRATCH/ibfmd.sock
	offline ports
	EXPECT=1 offline topology --live "${port[@]}" --diff fabric.topo
	offline topology --live "${guid[@]}" --check
	offline topology --from fabric.topo --format json
	offline support report.tar.gz
	offline plan fabric.topo "${config[@]}" --html map.html --tables tables
	offline plan fabric.topo --routing tree,general,updown
	offline plan fabric.topo --fail spine0 --fail leaf0:5
	offline audit "${config[@]}" "${port[@]}"
	offline audit "${guid[@]}"
	cp "$INPUTS/literal.yaml" .
	offline check literal.yaml
	offline check ibfm.yaml --topology fabric.topo
	echo 'sm_priority 3' >opensm.conf
	echo 'Default=0x7fff, ipoib : ALL=full;' >partitions.conf
	printf 'qos-ulps\ndefault : 0\nend-qos-ulps\n' >qos-policy.conf
	offline import --conf opensm.conf --partitions partitions.conf --qos-policy qos-policy.conf \
		--cache-dir . --keys-dir .
	offline qos --from fabric.topo "${config[@]}"
	offline 'qos explain' h0 h6 --from fabric.topo "${config[@]}"
	offline 'congestion table' --from fabric.topo "${config[@]}"
	offline 'congestion simulate' fabric.topo "${config[@]}" --pattern incast --senders 4 --duration 1 \
		--seed 2 --plot rates.svg --class storage --victim-load 40 --rate 4xEDR --routing tree \
		--buffer 32 --table-entries 64
	EXPECT=1 offline connections "$INPUTS/connections.pcap" "${config[@]}" --topology fabric.topo
	ibfm state export --state-dir ibfmd.state state.json
	offline 'state import' state.json --state-dir imported --force
	sort -u found
}

tour_http() {
	local route
	start_site
	URL=http://127.0.0.1:$(free_port)
	echo "http: {port: ${URL##*:}}" >http.yaml
	ask reload >out
	wait_log ibfmd 'serving HTTP|serve HTTP'
	[ "$(log_count ibfmd 'without libmicrohttpd')" = 0 ] || skip 'built without libmicrohttpd'
	for route in /health /api/{status,'topology?format=json',links,'links?errors','links?degraded'} \
		/api/{'top?by=errors&count=3','nodes?pattern=h*','node?name=leaf1'} \
		/api/{'trace?source=h0&destination=h9&sl=0','events?kind=subnet-up&since=1h&limit=5','events?host=*'}; do
		get "$route" | members "$route"
	done >found
	for route in /metrics '/metrics?ports=false'; do
		get "$route" | sed -E 's/^# TYPE ([^ ]+) /\1\t/; t; /^#/d; s/="([^"\\]|\\.)*"//g; s/ [^ ]+$/\tseries/' |
			sed "s|^|$route\t|"
	done >>found
	get / | grep -io '^<!doctype html>' | sed 's|.*|/\tpage\thtml|' >>found
	sort -u found
}
