#!/bin/bash
# The same SA requests go to OpenSM and then to ibfmd, which has taken the fabric over with its LIDs
# and routes. The answers must be the same byte for byte, but for the differences that
# docs/reference/administration.md lists: `blank=` leaves out such a field, and INTENDED has the rest.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

readonly GET=0x1 SET=0x2 TABLE=0x12 MULTI=0x14 DELETE=0x15
readonly BROADCAST=ff12401bffff000000000000ffffffff
readonly GROUP=ff12401bffff00000000000000000001
readonly SOLICITED=ff12601bffff000000000001ff000031

# Fields in which the two differ.
readonly CAPABILITIES=blank=4+4 ACTIVITY=blank=20+4 TABLE_TOPS='blank=10+2 blank=22+2'
readonly INGRESS_PORT=blank=32+1 # a switch's LocalPortNum is that of whichever path was found first
readonly BLOCK_NUMBER=blank=2+2 RAW_PKEY=blank=50+2 LOWERED_RATE=blank=55+1
readonly ECHOED='blank=0+8 blank=44+3 blank=48+1 blank=52+1' GROUP_SOURCE='blank=42+2 blank=49+1'
readonly NEW_GROUP='blank=43+1 blank=48+2' OPEN_CHOICE='blank=38+1 blank=42+1' LEFT_GROUP='blank=32+17'

# Requests that end otherwise: the label, OpenSM's status and ibfmd's.
readonly INTENDED='bad-mask 0x0 0x200
join-for-another 0x0 0x700
path-foreign-prefix 0x300 0x500
path-rate-exactly 0x300 0x0
service-no-gid 0x200 0x600
service-of-another 0x0 0x700'

# Of a node, in hexadecimal.
lid() {
	awk -v name="'$1" '{ for (i = 8; i <= NF; i++) if ($i == "(") break }
		$(i + 1) == name || $(i + 1) == name "\047" { printf "%04x", $2; exit }' ports
}

gid() {
	awk -v lid=$((16#$(lid "$1"))) '$2 == lid { print "fe80000000000000" substr($4, 3); exit }' ports
}

inventory_requests() {
	cat <<-END
		class-port-info $GET 0x1 0 size=72 $CAPABILITIES
		nodes $TABLE 0x11 0
		node-by-lid $GET 0x11 0x1 0=$(lid h6)
		node-by-guid $GET 0x11 0x100 24=$(gid h6 | cut -c 17-)
		node-by-name $TABLE 0x11 0x4000 44=6c65616631
		nodes-by-type $TABLE 0x11 0x10 6=01
		node-too-many $GET 0x11 0
		node-unknown $GET 0x11 0x1 0=0777
		node-unknown-table $TABLE 0x11 0x1 0=0777
		ports $TABLE 0x12 0 $INGRESS_PORT
		port-by-lid $GET 0x12 0x1 0=$(lid h6)
		port-of-switch $GET 0x12 0x3 0=$(lid leaf1)02 $INGRESS_PORT
		ports-with-is-sm $TABLE 0x12 0x80 modifier=0x80000000 24=00000002
		switches $TABLE 0x14 0 $TABLE_TOPS
		switch-by-lid $GET 0x14 0x1 0=$(lid spine1) $TABLE_TOPS
		links $TABLE 0x20 0
		links-from $TABLE 0x20 0x1 0=$(lid leaf1)
		links-to $TABLE 0x20 0x8 4=$(lid spine0)
		link-by-port $GET 0x20 0x3 0=$(lid leaf1)03
		managers $TABLE 0x18 0 $ACTIVITY
		guids $TABLE 0x30 0x1 0=$(lid h6)
		pkeys $TABLE 0x33 0x1 key=1 0=$(lid h6) $BLOCK_NUMBER
		pkeys-of-switch $TABLE 0x33 0x1 key=1 0=$(lid leaf1)
		pkeys-untrusted $TABLE 0x33 0x1 0=$(lid h6)
		sl2vl $TABLE 0x13 0x1 0=$(lid h6)
		sl2vl-of-switch $TABLE 0x13 0x7 0=$(lid leaf1)0103
		arbitration $TABLE 0x36 0x1 0=$(lid h6)
		arbitration-of-switch $TABLE 0x36 0x3 0=$(lid leaf1)03
		forwarding $TABLE 0x15 0
		bad-mask $TABLE 0x11 0x100000
	END
}

path_requests() {
	local pair
	pair="8=$(gid h6) 24=$(gid h1)"
	cat <<-END
		all-paths $TABLE 0x35 0
		path-ipoib $GET 0x35 0x340c $pair 49=01ffff
		path-rdma-cm $GET 0x35 0x780f 0=0000000001060cbc $pair 49=81ffff0100 $ECHOED
		path-rdma-cm-ipv6 $GET 0x35 0x3c0f 0=0000000001060cbc $pair 48=6881ffff $ECHOED
		path-srp $GET 0x35 0x300f 0=0002c90300001234 $pair 49=01ffff $ECHOED
		path-srp-daemon $GET 0x35 0x2030 40=$(lid h6)$(lid h1) 50=ffff
		path-to-itself $TABLE 0x35 0x124c 8=$(gid h1) 24=$(gid h1) 44=80 49=01 $RAW_PKEY
		path-slow $GET 0x35 0xc 8=$(gid h2) 24=$(gid h1)
		path-small-mtu $GET 0x35 0xc 8=$(gid h5) 24=$(gid h1)
		paths-from $TABLE 0x35 0x1008 24=$(gid h1) 49=01
		paths-to $TABLE 0x35 0x10 40=$(lid h6)
		path-sl $GET 0x35 0x800c $pair 53=03
		path-flow $GET 0x35 0x10c $pair 44=01234500 $ECHOED
		path-mtu-less $GET 0x35 0x3000c $pair 54=44
		path-mtu-exactly $GET 0x35 0x3000c $pair 54=82
		path-mtu-greater $GET 0x35 0x3000c $pair 54=05
		path-mtu-best $GET 0x35 0x3000c $pair 54=c1
		path-mtu-bad $GET 0x35 0x3000c $pair 54=87
		path-rate-less $GET 0x35 0xc000c $pair 55=47 $LOWERED_RATE
		path-rate-exactly $GET 0x35 0xc000c $pair 55=83
		path-rate-greater $GET 0x35 0xc000c $pair 55=12
		path-rate-bad $GET 0x35 0xc000c $pair 55=bf
		path-life-less $GET 0x35 0x30000c $pair 56=4a
		path-life-greater $GET 0x35 0x30000c $pair 56=14
		path-limited-pkey $GET 0x35 0x200c $pair 50=7fff
		path-foreign-pkey $GET 0x35 0x200c $pair 50=8123
		path-unknown-gid $GET 0x35 0xc 8=fe800000000000000000000000001234 24=$(gid h1)
		paths-unknown-gid $TABLE 0x35 0xc 8=fe800000000000000000000000001234 24=$(gid h1)
		paths-unknown-lid $TABLE 0x35 0x30 40=0777$(lid h1)
		path-foreign-prefix $GET 0x35 0xc $pair 8=fec0
		path-unknown-lid $GET 0x35 0x30 40=0777$(lid h1)
		path-of-no-member $GET 0x35 0xc 8=$BROADCAST 24=$(gid h1)
		path-to-no-group $GET 0x35 0xc 8=$GROUP 24=$(gid h1)
		multipath $MULTI 0x3a 0x180040 5=01 15=0101 24=$(gid h1)$(gid h6)
		multipath-no-counts $MULTI 0x3a 0 24=$(gid h1)$(gid h6)
	END
}

group_requests() {
	local own settings=32=00000b1b00008400ffff8300
	own="16=$(gid h1)"
	cat <<-END
		groups $TABLE 0x38 0
		join-broadcast $SET 0x38 0x10083 0=$BROADCAST $own 40=ffff 48=01
		path-to-group $GET 0x35 0xc 8=$BROADCAST 24=$(gid h1) $GROUP_SOURCE
		join-again $SET 0x38 0x10083 0=$BROADCAST $own 40=ffff 48=04
		join-no-group $SET 0x38 0x10083 0=$GROUP $own 40=ffff 48=01
		send-to-no-group $SET 0x38 0x10083 0=$GROUP $own 40=ffff 48=04
		create $SET 0x38 0x173f7 0=$GROUP $own $settings 48=01 $NEW_GROUP
		create-send-only $SET 0x38 0x173f7 0=$SOLICITED $own $settings 48=08 $NEW_GROUP
		create-ibacm $SET 0x38 0x1b3f7 0=ff154001ffff00000304000000000000 $own $settings 48=51 $NEW_GROUP
		create-any-mtu $SET 0x38 0x130c7 0=ff120000000000000000000000000005 $own $settings 48=01 $NEW_GROUP $OPEN_CHOICE
		create-bad-mgid $SET 0x38 0x173f7 0=fa120000000000000000000000000006 $own $settings 48=01
		create-foreign-pkey $SET 0x38 0x173f7 0=ff120000000000000000000000000007 $own $settings 40=8123 48=01
		join-wrong-mtu $SET 0x38 0x173f7 0=$GROUP $own $settings 38=85 48=01
		join-wrong-qkey $SET 0x38 0x173f7 0=$GROUP $own $settings 32=1234 48=01
		join-no-state $SET 0x38 0x10083 0=$GROUP $own 40=ffff
		join-unknown-port $SET 0x38 0x10083 0=$GROUP 16=fe800000000000000000000000001234 40=ffff 48=01
		join-small-mtu $SET 0x38 0x10083 key=1 0=$BROADCAST 16=$(gid h5) 40=ffff 48=01
		join-by-proxy $SET 0x38 0x10083 key=1 0=$GROUP 16=$(gid h6) 40=ffff 48=01 $NEW_GROUP
		groups-later $TABLE 0x38 0 $NEW_GROUP $OPEN_CHOICE
		members $TABLE 0x38 0 key=1 $NEW_GROUP $OPEN_CHOICE
		group-by-mgid $GET 0x38 0x1 0=$GROUP $NEW_GROUP
		group-by-mlid $GET 0x38 0x8 36=c000
		groups-of-port $TABLE 0x38 0x2 key=1 16=$(gid h6) $NEW_GROUP
		leave-in-part $DELETE 0x38 0x10003 0=$BROADCAST $own 48=04 $LEFT_GROUP
		leave-wrong-state $DELETE 0x38 0x10003 0=$BROADCAST $own 48=02
		leave $DELETE 0x38 0x10003 0=$SOLICITED $own 48=08 $LEFT_GROUP
		leave-no-group $DELETE 0x38 0x10003 0=$SOLICITED $own 48=08
		join-for-another $SET 0x38 0x10083 0=$BROADCAST 16=$(gid h6) 40=ffff 48=01
	END
}

registration_requests() {
	local service inform=16=ffff000000000101ffff0040000000120000ffff
	service="0=0000000000001234 8=$(gid h1) 24=ffff0000ffffffff07 48=73746f72616765"
	cat <<-END
		service-set $SET 0x31 0x77 $service
		service-no-gid $SET 0x31 0x41 $service
		service-of-another $SET 0x31 0x77 $service 8=$(gid h6) 48=78
		service-by-name $GET 0x31 0x40 $service
		service-trusted $GET 0x31 0x40 key=1 $service
		service-delete $DELETE 0x31 0x43 $service
		service-delete-again $DELETE 0x31 0x43 $service
		subscribe $SET 0x3 0 $inform size=36
		subscriptions $TABLE 0xf3 0
		subscriptions-trusted $TABLE 0xf3 0 key=1
		subscribe-to-keys $SET 0x3 0 $inform 26=0101
		unsubscribe $SET 0x3 0 $inform 23=00 28=000001 size=36
		unsubscribe-again $SET 0x3 0 $inform 23=00 28=000001
		alias-set $SET 0x30 0x23 0=$(lid h1) 16=0200000000abcdef
		alias-path $GET 0x35 0xc 8=fe800000000000000200000000abcdef 24=$(gid h6)
		alias-taken $SET 0x30 0x43 0=$(lid h1) 24=$(gid h6 | cut -c 17-)
		alias-no-block $SET 0x30 0x21 0=$(lid h1)
		alias-delete $DELETE 0x30 0x23 0=$(lid h1) 16=0200000000abcdef
	END
}

answers() {
	NODE=h1 on_fabric "$BUILD/tests/sa-ask" <requests | sort
}

statuses() {
	sed -n 's/ .* status=\(\S*\).*/ \1/p' "$1"
}

unlisted() {
	grep -v -f <(awk '{ print "^" $1 " " }' <<<"$INTENDED") "$1"
}

test_answers_agree() {
	need_programs opensm ibnetdiscover
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	sim_do degrade leaf1 1 4xQDR
	sim_do ability h5 mtu-code 3
	start_opensm -Q
	wait_up 1 opensm
	on_fabric ibnetdiscover -p >ports
	{ inventory_requests && path_requests && group_requests && registration_requests; } >requests
	answers >of-opensm
	stop opensm
	start_ibfmd
	wait_up 1
	answers >of-ibfmd
	expect_equal "$(statuses of-ibfmd | wc -l)" "$(wc -l <requests)" 'the number of answers'
	expect_equal "$(join <(statuses of-opensm) <(statuses of-ibfmd) | awk '$2 != $3')" "$INTENDED" \
		'the list of different statuses'
	diff <(unlisted of-opensm) <(unlisted of-ibfmd)
}

run_cases "$@"
