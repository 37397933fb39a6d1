# shellcheck shell=bash
# What scenarios share, on top of tests/system/lib.sh: start_ibfmd, start_opensm, on_fabric, sim_do
# and the rest work here as they do there, with NODE naming one of the hosts of start_fabric.
#
# Each host is a network namespace with one adapter, vhca_HOST, and its IPoIB interface, ib0.
# Times are the guest's, which stand still while the emulator waits for a processor.

POLL=0.2
# shellcheck source=../../system/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../system/lib.sh"

HOSTS=()
declare -A HOST_NUMBER=()

# Starting a program is what the emulator does slowest, so waiting does without.
exec {NEVER_READY}<> <(:)
sleep() {
	read -rt "$1" -u "$NEVER_READY" || true
}

# --- The fabric

# start_fabric TOPOLOGY HOST...: the other hosts of the topology have agents, but no kernel.
start_fabric() {
	local host
	for host in /run/netns/*; do [ ! -e "$host" ] || ip netns delete "${host##*/}"; done
	HOSTS=("${@:2}")
	mkfifo adapters
	start sim bridge "$1" "$SCRATCH/sim.sock" adapters
	wait_log sim ready
	for host in "${HOSTS[@]}"; do add_host "$host"; done
}

# add_host HOST [VERB]: with plug-function, its kernel gets the adapter's vport 1.
add_host() {
	HOST_NUMBER[$1]=$((${#HOST_NUMBER[@]} + 1))
	ip netns add "$1"
	plug "$@"
}

# start_tree HOST...: `fattree2 4`, where h0 and h1 are on leaf0, h2 and h3 on leaf1, up to h7.
# A leaf's ports 1 and 2 lead to its hosts, 3 and 4 to spine0 and spine1.
start_tree() {
	generate fattree2 4 >fabric.topo
	start_fabric fabric.topo "$@"
}

# h0 and h1, back to back.
start_pair() {
	printf 'Hca 1 "h0"\n[1] "h1"[1]\n\nHca 1 "h1"\n[1] "h0"[1]\n' >fabric.topo
	start_fabric fabric.topo h0 h1
}

has_interface() {
	local interfaces=(/sys/class/net/ib*)
	[ -e "${interfaces[0]}" ]
}

# plug HOST [VERB]: IPoIB makes its interfaces in the first namespace, wherever their adapter is, and
# makes them anew when that moves.
plug() {
	local interface number=0
	echo "${2:-plug} $1" >adapters
	POLL=0.02 wait_until has_interface
	rdma dev set "vhca_$1" netns "$1"
	for interface in /sys/class/net/ib*; do
		ip link set "${interface##*/}" netns "$1" name "ib$((number++))"
	done
}

# unplug HOST: as when its driver is unloaded.
unplug() {
	echo "unplug $1" >adapters
	wait_until on "$1" test ! -e "/sys/class/infiniband/vhca_$1"
}

# on HOST COMMAND...
on() {
	ip netns exec "$@"
}

attach() {
	ATTACH=(ip netns exec "${NODE:-${HOSTS[0]}}")
}

# port_value HOST FILE: from the sysfs directory of its first port, such as lid, state or pkeys/1.
port_value() {
	on "$1" cat "/sys/class/infiniband/vhca_$1/ports/1/$2"
}

is_active() {
	[ "$(port_value "$1" state)" = "4: ACTIVE" ]
}

# wait_active [HOST...]: by default all.
# shellcheck disable=SC2120
wait_active() {
	local host
	[ $# -gt 0 ] || set -- "${HOSTS[@]}"
	for host; do wait_until is_active "$host"; done
}

# --- IPoIB. NETWORK, from 0 (the default) to 255, keeps the addresses of partitions apart.

# [NETWORK=...] ipv4 HOST, and ipv6 likewise: its address, in ranges that are set aside for tests.
ipv4() {
	echo "198.18.${NETWORK:-0}.${HOST_NUMBER[$1]}"
}

ipv6() {
	echo "2001:db8:${NETWORK:-0}::${HOST_NUMBER[$1]}"
}

# [NETWORK=...] configure HOST INTERFACE
configure() {
	ip -n "$1" -batch - <<-END
		address add $(ipv4 "$1")/24 dev $2
		address add $(ipv6 "$1")/64 dev $2 nodad
		link set $2 up
	END
}

# has_carrier HOST [INTERFACE]: it has joined its broadcast group.
has_carrier() {
	[[ $(ip -n "$1" link show "${2:-ib0}") == *LOWER_UP* ]]
}

# start_ipoib [HOST...]: brings ib0 up, by default everywhere, and waits for carrier.
# shellcheck disable=SC2120
start_ipoib() {
	local host
	[ $# -gt 0 ] || set -- "${HOSTS[@]}"
	for host; do configure "$host" ib0; done
	for host; do wait_until has_carrier "$host"; done
}

# NETWORK=... add_child HOST PKEY: the interface ib0.8010 for 0x8010. It need not get carrier.
add_child() {
	local name
	printf -v name 'ib0.%04x' $(($2 | 0x8000))
	ip -n "$1" link add link ib0 name "$name" type ipoib pkey "$2"
	configure "$1" "$name"
}

# reaches HOST ADDRESS [PING-OPTION...]: whether one ping is answered.
reaches() {
	on "$1" ping -q -c 1 -W 1 "${@:3}" "$2" >/dev/null
}

# [NETWORK=...] expect_ping FROM TO: over IPv4 and IPv6, small and in fragments.
expect_ping() {
	local address
	for address in "$(ipv4 "$2")" "$(ipv6 "$2")"; do
		wait_until reaches "$1" "$address"
		wait_until reaches "$1" "$address" -s 8000
	done
}

# [NETWORK=...] expect_no_ping FROM TO: for long enough that refused joins have been tried again.
expect_no_ping() {
	! on "$1" ping -q -c 8 -W 1 "$(ipv4 "$2")" >/dev/null || fail "$1 reaches $2"
}

# [NETWORK=...] start_ping FROM TO: ten a second, until expect_no_loss.
start_ping() {
	wait_until reaches "$1" "$(ipv4 "$2")"
	NODE=$1 start_on_fabric ping ping -i 0.1 "$(ipv4 "$2")"
	wait_log ping 'seq='
}

# Lets the ping run for two more seconds, and requires that every one so far was answered once.
expect_no_loss() {
	wait_log ping 'seq=' $(($(log_count ping 'seq=') + 20))
	stop ping
	grep -ao 'seq=[0-9]*' ping.log | cut -d = -f 2 | sort -n | awk '$1 != NR - 1 { exit 1 }' ||
		fail "the ping lost a packet"
}

# --- Other clients of the SA

# route_value FROM ADDRESS PORT FIELD: slid, dlid, pkey, sl, mtu or rate, as rdma_cm resolves it.
route_value() {
	on "$1" resolve-route "$2" "$3" | sed -n "s/^$4=//p"
}

# expect_osmtest HOST FLOW...: of c, v, s, m and a. The flows v and a compare with what c saw.
expect_osmtest() {
	local flow guid
	guid=$(port_value "$1" gids/0 | cut -d : -f 5- | tr -d :)
	for flow in "${@:2}"; do
		NODE=$1 LIMIT=300 on_fabric osmtest -g "0x$guid" -i inventory -f "$flow" >osmtest.log 2>&1
		expect_in osmtest.log 'OSMTEST: TEST .* PASS'
	done
}
