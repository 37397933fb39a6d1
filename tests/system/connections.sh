#!/bin/bash
# `ibfm connections` and `ibfmd --capture` against tshark. The packets are spelled out here in
# hexadecimal, field by field, and tshark is the judge of what they say.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

readonly CLIENT_GID=fe800000000000000002c90300000011 SERVER_GID=fe800000000000000002c90300000031
readonly CLIENT_IP6=20010db8000000000000000000000001 SERVER_IP6=20010db8000000000000000000000002
readonly NFS=0000000001064e51 RPC_TERMS=f6ab0e1801010307

# --- Packets. Each function prints hexadecimal digits, to which spaces may be added.

zeros() {
	printf '%0*d' $((2 * $1)) 0
}

bytes_in() {
	local digits=${1// /}
	echo $((${#digits} / 2))
}

# mad ATTRIBUTE MESSAGE: from the base transport header to the invariant CRC.
mad() {
	echo "6400ffff 00000001 00000000 80010000 00000001" \
		"01070203 00000000 0000000000000001 $1 0000 00000000 $2 $(zeros $((236 - $(bytes_in "$2"))))"
}

# request ID SERVICE SL TRANSPORT DATA
request() {
	local queue path
	queue="0002c90300000010 $(zeros 8) 00012304 00000004 0000000$(($4 * 2)) 00beef00 8012 4000"
	path="0005 0009 $CLIENT_GID $SERVER_GID 00000000 6840 ${3}800"
	mad 0010 "$1 00000000 $2 $queue $path $(zeros 44) $5"
}

# reply ID DATA
reply() {
	mad 0013 "00000777 $1 00000000 00045600 $(zeros 20) $2"
}

ip4_header() {
	echo "0040 $1 $(zeros 12) 0a000001 $(zeros 12) 0a000002"
}

# The messages of five connections, each after its direction.
conversation() {
	local hello login
	hello="00000010 0000005c $(zeros 8) 22400001 00008000 00004000 9c40 0000"
	hello+=" $(zeros 12) 0a000001 $(zeros 12) 0a000002"
	login="$(zeros 16) 00000104 00000000 0006 $(zeros 6) $CLIENT_GID $SERVER_GID"
	echo "> $(request 00000001 "$NFS" 3 0 "$(ip4_header 02bc) $RPC_TERMS")"
	echo "> $(request 00000001 "$NFS" 3 0 "$(ip4_header 02bc) $RPC_TERMS")"
	echo "> $(request 00000002 00000000010603db 0 1 "0060 03ff $CLIENT_IP6 $SERVER_IP6")"
	echo "< $(reply 00000001 "$RPC_TERMS")"
	echo "> $(mad 0014 '00000001 00000777')"
	echo "< $(mad 0012 '00000000 00000002 0000 0008')"
	echo "> $(request 00000003 0000000000011389 1 0 "$hello")"
	echo "< $(reply 00000003 01)"
	echo "> $(mad 0014 '00000003 00000777')"
	echo "< $(mad 0015 '00000777 00000003')"
	echo "> $(request 00000004 0002c90300000030 3 0 "$login")"
	echo "> $(mad 0017 "00000005 8012 0000 0000000001111234 $(ip4_header 1000)")"
	echo "< $(mad 0018 '00000005 00000000 00078900')"
}

# ends DIRECTION CLIENT SERVER: the sender's, then the receiver's.
ends() {
	if [ "$1" = '>' ]; then echo "$2 $3"; else echo "$3 $2"; fi
}

# Each of these takes a direction and a payload.
infiniband() {
	local lids
	read -ra lids < <(ends "$1" 0005 0009)
	echo "$(zeros 8) 1504 0132 0000 0122 0002 ${lids[1]} 0048 ${lids[0]} $2 0000"
}

ethernet() {
	echo "$(ends "$1" 020000000002 020000000001) $2"
}

# ip4 DIRECTION PROTOCOL PAYLOAD
ip4() {
	ethernet "$1" "0800 456a $(printf %04x $((20 + $(bytes_in "$3")))) 00004000 40$2 0000 $(ends "$1" 0a000001 0a000002) $3"
}

roce-v1() {
	ethernet "$1" "8100 6064 8915 66800000 0118 1b40 $(ends "$1" "$CLIENT_GID" "$SERVER_GID") $2"
}

roce-v2() {
	ip4 "$1" 11 "c000 12b7 0120 0000 $2"
}

roce-v2-ip6() {
	ethernet "$1" "86dd 66800000 0120 1140 $(ends "$1" "$CLIENT_IP6" "$SERVER_IP6") c000 12b7 0120 ffff $2"
}

# tcp DIRECTION CLIENT_PORT SEQUENCE FLAGS [PAYLOAD]
tcp() {
	ip4 "$1" 06 "$(ends "$1" "$2" 4e51) $(printf %08x "$3") 00000001 50$4 ffff 00000000 ${5:-}"
}

# to_file LINK_TYPE FILE: the packets on standard input.
to_file() {
	local packet length
	{
		printf 'a1b2c3d4 00020004 %s 0000ffff %08x' "$(zeros 8)" "$1"
		while read -r packet; do
			length=$(bytes_in "$packet")
			printf '%s %08x %08x %s' "$(zeros 8)" "$length" "$length" "$packet"
		done
	} | tr -d ' ' | tr a-f A-F | basenc --base16 --decode >"$2"
}

# capture_of FRAMING: writes FRAMING.pcap.
capture_of() {
	local direction message
	conversation | while read -r direction message; do "$1" "$direction" "$message"; done |
		to_file "$([ "$1" = infiniband ] && echo 197 || echo 1)" "$1.pcap"
}

# --- Comparing

# fields FILE FILTER FIELD...: a line for each packet, with hexadecimal numbers in decimal.
fields() {
	local field words word options=()
	for field in "${@:3}"; do options+=(-e "$field"); done
	{ tshark -n -r "$1" -Y "$2" -T fields -E occurrence=f "${options[@]}" 2>tshark.err || cat tshark.err; } |
		while read -ra words; do
			for word in "${!words[@]}"; do
				[[ ${words[word]} != 0x* ]] || words[word]=$((words[word]))
			done
			echo "${words[*]}"
		done
}

# expect_same FILE JQ FILTER FIELD...: the connections that JQ turns into arrays, and the packets.
expect_same() {
	local ours theirs
	ours=$(ibfm connections "$1" --json | jq -r "
		def number: .[2:] | explode | reduce .[] as \$c (0; . * 16 + (\$c | if . > 57 then . - 87 else . - 48 end));
		.connections[] | $2 | map(tostring) | join(\" \")")
	theirs=$(fields "$1" "${@:3}" | uniq)
	[ -n "$theirs" ] || fail "tshark finds no $3: $(cat tshark.err)"
	expect_equal "$ours" "$theirs" "in $1, $2"
}

expect_well_formed() {
	expect_equal "$(fields "$1" '_ws.malformed || _ws.expert.severity == error' frame.number _ws.col.Info)" '' \
		"what tshark objects to in $1"
}

expect_cm_fields_agree() {
	local req=infiniband.cm.req
	expect_same "$1" 'select(.transport != "UD") | [(.service_id | number),
		({RC: 0, UC: 1}[.transport]), .sl, .traffic_class, (.pkey | number),
		({"2048": 4}[.mtu | tostring]), .source.qpn]' "$req" \
		"$req".serviceid "$req".transpsvctype "$req".prim_sl "$req".prim_tfcclass "$req".pkey "$req".pppmtu \
		"$req".localqpn
}

test_tshark_agrees_on_infiniband_and_roce() {
	need_programs tshark
	local framing file req=infiniband.cm.req
	for framing in infiniband roce-v1 roce-v2 roce-v2-ip6; do
		capture_of "$framing"
		file=$framing.pcap
		expect_well_formed "$file"
		expect_cm_fields_agree "$file"
		expect_same "$file" 'select(.protocol == "nfs-rdma" or .protocol == "lustre") |
			[.source.ip, .destination.ip, .source.port, .destination.port]' "$req".ip_cm \
			"$req".ip_cm.{sip4,dip4,sip6,dip6,sport} "$req".serviceid.dport
		expect_same "$file" 'select(.protocol == "nfs-rdma") | [.destination.qpn]' infiniband.cm.rep infiniband.cm.rep.localqpn
		expect_same "$file" 'select(.reject_code) | [.reject_code]' infiniband.cm.rej.reason infiniband.cm.rej.reason
		expect_status 0 ibfm connections "$file" --json
		expect_equal "$(jq -r '[.connections[].framing] | unique[]' out)" "${framing%-ip6}"
		expect_equal "$(jq -r '[.connections[] | "\(.packet) \(.requests) \(.protocol) \(.outcome)"] | join(", ")' out)" \
			'1 2 nfs-rdma established, 3 1 lustre rejected, 7 1 sdp closed, 11 1 srp unanswered, 12 1 null established'
	done
	expect_same infiniband.pcap 'select(.protocol == "srp") | [.source.lid, .destination.lid,
		.source.gid, .destination.gid]' "$req" "$req".prim_{local,remote}lid "$req".prim_{local,remote}gid
	# tshark shows a hello's addresses as IPv6, whatever their version.
	expect_same infiniband.pcap 'select(.sdp) | ["::" + (.source.ip, .destination.ip), .source.port,
		.sdp.local_receive_bytes, .sdp.remote_receive_bytes]' "infiniband_sdp.hh && $req" \
		infiniband_sdp.hh.{src_ip,dst_ip,localport,localrcvsz,desremrcvsz}
}

test_tshark_agrees_on_iwarp() {
	need_programs tshark
	local request=4d504120494420526571204672616d65 reply=4d504120494420526570204672616d65
	{
		tcp '>' 02bc 1 18 "$request 4001 0008 $RPC_TERMS"
		tcp '<' 02bc 1 18 "$reply 4001 0008 $RPC_TERMS"
		tcp '>' 02bd 1 18 "$request 8001 0000"
		tcp '<' 02bd 1 18 "$reply 2001 0000"
		tcp '>' 02bc 29 11
	} | to_file 1 iwarp.pcap
	expect_well_formed iwarp.pcap
	expect_same iwarp.pcap '[.packet, .source.ip, .destination.ip, .source.port, .destination.port,
		.traffic_class / 4, .mpa.revision, (.mpa.markers, .mpa.crc | if . then 1 else 0 end)]' iwarp_mpa.req \
		frame.number ip.src ip.dst tcp.srcport tcp.dstport ip.dsfield.dscp iwarp_mpa.{rev,marker_flag,crc_flag}
	expect_same iwarp.pcap '[.source.port, ({closed: 0, rejected: 1}[.outcome])]' iwarp_mpa.rep \
		tcp.dstport iwarp_mpa.rej_flag
}

test_a_connection_outside_its_class_is_pointed_out() {
	capture_of infiniband
	generate fattree2 4 >fabric.topo
	cat >ibfm.yaml <<-EOF
		qos:
		  classes:
		    - {name: storage, share: 30%, sl: 3, match: [nfs-rdma, lustre, srp]}
		    - {name: sockets, share: 10%, sl: 1, match: [{source: [h0], protocol: sdp}]}
	EOF
	expect_status 1 ibfm connections infiniband.pcap --config ibfm.yaml
	expect_in out '10.0.0.1:700 +10.0.0.2:20049 .* nfs-rdma +RC +3 .* established +storage +inline 4096/4096, remote invalidation'
	expect_in out '\[2001:db8::1\]:1023 .* not in storage \(SL 3\) +nothing listens'
	expect_in err 'give --topology'
	expect_status 1 ibfm connections infiniband.pcap --config ibfm.yaml --topology fabric.topo --json
	expect_equal "$(jq -r '[.connections[] | "\(.class) \(.in_class)"] | join(", ")' out)" \
		'storage true, storage false, sockets true, storage true, default true'
}

test_connected_mode_ipoib_is_held_to_the_class_of_ipoib() {
	local sl
	echo 'qos: {classes: [{name: ip, sl: 2, share: 30%, match: [ipoib]}]}' >ibfm.yaml
	for sl in 0 2; do
		infiniband '>' "$(request 00000001 1000000000000123 "$sl" 0 00)" | to_file 197 ipoib.pcap
		expect_status $((sl == 0)) ibfm connections ipoib.pcap --config ibfm.yaml --json
		expect_equal "$(jq -r '.connections[] | "\(.protocol) \(.class)"' out)" 'ipoib ip'
	done
}

test_other_forms_of_a_file_give_the_same_and_damaged_ones_what_they_can() {
	need_programs editcap
	local framing
	for framing in infiniband roce-v2; do
		capture_of "$framing"
		editcap -F pcapng "$framing".pcap new.pcapng
		expect_equal "$(ibfm connections - <new.pcapng)" "$(ibfm connections "$framing".pcap)"
	done
	head -c 1500 roce-v2.pcap >cut.pcap
	expect_status 1 ibfm connections cut.pcap
	expect_in out lustre
	expect_in err 'cut.pcap: stopped at packet 5: truncated'
	editcap -s 128 roce-v2.pcap short.pcap
	expect_status 0 ibfm connections short.pcap
	expect_in err 'cut short, and that were skipped: 13'
	echo 00 | to_file 105 wireless.pcap
	expect_status 1 ibfm connections wireless.pcap
	expect_in err '802.11, which carry no RDMA'
	expect_status 1 ibfm connections "$ROOT/Makefile.am"
	expect_in err 'as a pcap or pcapng file: unknown file format'
}

test_tshark_reads_the_daemons_capture() {
	need_programs tshark saquery
	generate fattree2 6 >fabric.topo
	start_sim fabric.topo
	cat >ibfm.yaml <<-EOF
		qos: {classes: [{name: storage, share: 30%, match: [nfs-rdma]}]}
		congestion: {enabled: true}
		keys: {m-key-file: m-key}
	EOF
	(umask 077 && echo 0x5ec2e75ec2e75ec2 >m-key)
	start_ibfmd --capture mads.pcap --config ibfm.yaml
	wait_up 1
	sim_do unlink leaf1 4
	wait_up 2
	NODE=h1 on_fabric saquery NodeRecord >/dev/null
	NODE=h1 on_fabric saquery --smkey 1 PortInfoRecord >/dev/null
	NODE=h1 on_fabric saquery -p --src-to-dst 1:2 >/dev/null
	stop ibfmd
	expect_well_formed mads.pcap
	expect_equal "$(fields mads.pcap '!infiniband.mad' frame.number)" '' 'what is no MAD'
	expect_equal "$(fields mads.pcap 'infiniband.smplid.mkey != 0 || infiniband.sa.smkey != 0' frame.number)" '' 'what has a key'
	basenc --base16 --wrap 0 mads.pcap >digits
	expect_equal "$(grep -c 5EC2E75EC2E75EC2 digits)" 0 'the count of M_Keys'
	fields mads.pcap infiniband.nodedescription.nodestring infiniband.nodedescription.nodestring >names
	expect_in names '^h17 mlx5_0'
	fields mads.pcap 'infiniband.mad.method == 0x92' infiniband.mad.attributeid infiniband.rmpp.segmentnumber >segments
	expect_in segments '^17 16$'
	expect_status 0 ibfm connections mads.pcap
	expect_in out 'No connection'
}

run_cases "$@"
