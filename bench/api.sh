#!/bin/bash
# UFM's routes over HTTPS, on ibfm-sim with a standby. First changes a second from several clients,
# each change on a new connection; then the list of all ports of a large fabric.
# usage: [CLIENTS=32] [ROUNDS=40] [VIA=standby] bench/api.sh [TOPOLOGY [RADIX]]
# The defaults are ../shared/fabrics/hdr-2328.topo, or a fat tree of like size, and 36.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=../tests/system/api-lib.sh
source "$ROOT/tests/system/api-lib.sh"

clients=${CLIENTS:-32} rounds=${ROUNDS:-40}
cloud_topology "${@:1:1}" >fabric.topo

start_managers() {
	local port
	start_sim fabric.topo
	start_cloud --priority 5
	port=$(free_port)
	write_cloud_config standby "$port"
	NODE=$(sed -nE 's/^Ca\s+[0-9]+ "([^"]+)".*/\1/p' fabric.topo | tail -n 1) NAME=standby \
		start_ibfmd --config standby.yaml
	NAME=standby wait_until status_is .replica current
	[ "${VIA:-}" != standby ] || URL=https://127.0.0.1:$port CA=standby.state/api-certificate.pem
}

# requests NUMBER: for curl. The client adds its ports one at a time, and then removes them.
requests() {
	local route guid
	for route in resources/pkeys actions/remove_guids_from_pkey; do
		while read -r guid; do
			printf '%s\n' next "url = $URL/ufmRestV3/$route" "header = \"Authorization: Basic $TOKEN\"" \
				'header = "Connection: close"' no-sessionid silent 'noproxy = *' \
				"cacert = ${CA:-ibfmd.state/api-certificate.pem}" 'output = /dev/null' \
				'write-out = "%{http_code} %{num_connects} %{time_total}\n"' \
				"data = {\"pkey\":\"$((1 + $1))\",\"index0\":true,\"guids\":[\"$guid\"]}"
		done < <(awk -v n="$clients" -v i="$1" -v most="$rounds" 'NR % n == i && most-- > 0' guids)
	done | tail -n +2
}

start_managers
ufm GET 'resources/ports?sys_type=Computer'
jq -r '.[].guid' body >guids
for ((i = 0; i < clients; i++)); do requests "$i" >"requests$i"; done
cpu=$(cpu_seconds ibfmd) began=$(now)
for ((i = 0; i < clients; i++)); do start "client$i" curl --config "requests$i"; done
for ((i = 0; i < clients; i++)); do
	wait "${PID[client$i]}"
	unset "PID[client$i]"
done
seconds=$(seconds_since "$began")
! grep -hv '^200 1 ' client*.log || fail "some changes failed, or came on an old connection"
mapfile -t times < <(cut -d ' ' -f 3 client*.log)
echo "${#times[@]} changes from $clients clients: $(calculate "${#times[@]} / $seconds" 0) a second," \
	"median $(calculate "$(median "${times[@]}") * 1000" 0) ms," \
	"$(calculate "($(cpu_seconds ibfmd) - $cpu) * 1000 / ${#times[@]}" 1) ms of the master's CPU for each"
stop_all
rm -r ./*.state

generate fattree3 "${2:-36}" >fabric.topo
start_managers
sleep 3
before=$(status_of .longest_stall_ms)
for route in 'resources/ports?sys_type=Computer' resources/ports; do
	began=$(now)
	ufm GET "$route"
	echo "$route: $(seconds_since "$began") s for $(jq length body) ports in $(($(stat -c %s body) >> 20)) MiB"
done
echo "the loop's longest stall: $before ms before, $(status_of .longest_stall_ms) ms after"
