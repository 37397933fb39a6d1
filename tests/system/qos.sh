#!/bin/bash
# Traffic classes, as saquery and smpquery see them, beside OpenSM.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# lid_of NAME and guid_of NAME, from the last `survey`.
survey() {
	on_fabric ibnetdiscover -p >ports
}

port_field() {
	awk -v name="( '$1" -v field="$2" 'index($0, name "\047") || index($0, name " ") { print $field; exit }' ports
}

lid_of() {
	port_field "$1" 2
}

guid_of() {
	port_field "$1" 4
}

# path_of SOURCE DESTINATION [SAQUERY-OPTION...]: "SL MTU RATE LIFETIME", or nothing.
path_of() {
	{ on_fabric saquery -p --slid "$(lid_of "$1")" --dlid "$(lid_of "$2")" "${@:3}" 2>/dev/null || true; } |
		awk -F '[.]+' '{ gsub(/[ \t]/, ""); value[$1] = $2 }
			END { if (NR > 5) print value["sl"], value["mtu"], value["rate"], value["pkt_life"] }'
}

sl_of() {
	path_of "$@" | cut -d ' ' -f 1
}

# The SL2VL and arbitration tables of a host, and of a switch's port 0 and two cabled ports.
tables() {
	local port
	on_fabric smpquery sl2vl "$(lid_of h1)"
	on_fabric smpquery vlarb "$(lid_of h1)"
	for port in 1 3; do
		on_fabric smpquery sl2vl "$(lid_of leaf0)" "$port"
		on_fabric smpquery vlarb "$(lid_of leaf0)" "$port"
	done
}

write_opensm_files() {
	cat >opensm.conf <<-EOF
		qos TRUE
		qos_policy_file $PWD/qos-policy.conf
		partition_config_file $PWD/partitions.conf
		qos_high_limit 4
		qos_vlarb_high 0:4,1:0,9:32
		qos_vlarb_low 0:64,1:128,2:192,3:16,4:8,5:8,6:8,7:8,8:1
		qos_ca_vlarb_low 0:96,1:32,2:32,3:32,4:32,5:32,6:32,7:32
		qos_sl2vl 0,1,2,3,4,5,6,7,8,9,10,15,15,15
		qos_swe_sl2vl 0,2,1,3,4,5,6,7,8,9,10,15,15,15,15,15
	EOF
	cat >partitions.conf <<-EOF
		Default=0x7fff, ipoib : ALL=full;
		Lab=0x10, sl=3 : $(guid_of h1)=full, $(guid_of h2)=full, $(guid_of h5)=full, SELF=full;
		Web=0x20 : ALL=full;
	EOF
	cat >qos-policy.conf <<-EOF
		qos-ulps # these come after the match rules, wherever they stand
		    default : 1
		    sdp, port-num 30000, 10000-20000 : 2
		    SDP : 3
		    rds : 4
		    iser, port-num 900 : 5
		    iser : 6
		    any, service-id 0x1064e51 : 7
		    any, service-id 0x99 : 11
		    ipoib, pkey 0x8020 : 8
		    srp, target-port-guid $(guid_of h6) : 9
		    any, source-target-port-guid $(guid_of h7), $(guid_of h5) : 10
		    ipoib : 2
		end-qos-ulps
		port-groups
		    port-group
		        name: Storage Servers
		        use: by GUID, and by name
		        port-guid: $(guid_of h2)-$(guid_of h3)
		        port-name: "h4 mlx5_0/P1", h6 mlx5_0/P1
		    end-port-group
		    port-group
		        name: Lab
		        partition: Lab
		        node-type: SELF
		    end-port-group
		end-port-groups
		qos-levels
		    qos-level
		        name: Bulk
		        sl: 5
		        mtu-limit: 3
		        rate-limit: 2
		        packet-life: 12
		    end-qos-level
		    qos-level
		        name: Fenced
		        sl: 6
		        pkey: 0x10
		    end-qos-level
		end-qos-levels
		qos-match-rules
		    qos-match-rule
		        source: Lab
		        destination: Storage Servers
		        service-id: 0x10603db, 0x500-0x5ff
		        qos-level-name: bulk
		    end-qos-match-rule
		    qos-match-rule
		        qos-class: 7-9, 11
		        qos-level-name: Fenced
		    end-qos-match-rule
		end-qos-match-rules
	EOF
}

# What a manager answers to a range of queries.
answers() {
	local id query
	{
		for id in 0x17530 0x13a98 0x10016 0x10648ca 0x1064001 0x1060384 0x1060cbc 0x1064e51 \
			0x10603db 0x555 0x99 0xdeadbeef; do
			echo "h1 h2 --service_id $id"
		done
		printf '%s --service_id 0x10603db\n' 'h0 h3' 'h5 h4' 'h3 h2' 'h1 h5' 'h1 h6' 'h7 h1' 'h5 h7'
		printf 'h1 h2 --pkey %s\n' 0xffff 0x8010 0x8020
		printf '%s --qos_class 8\n' 'h1 h2' 'h1 h3'
		echo 'h1 h2 --qos_class 10'
		echo 'h1 h2 --service_id 0x1061234 --pkey 0xffff'
	} | while read -ra query; do
		echo "${query[*]}: $(path_of "${query[@]}" </dev/null)"
	done
}

test_import_matches_opensm_on_ibsim() {
	need_programs saquery smpquery
	generate fattree2 4 >fabric.topo
	start_ibsim fabric.topo
	survey
	write_opensm_files
	start_opensm -F opensm.conf -P partitions.conf
	wait_up 1 opensm
	survey
	answers >opensm.answers
	tables | grep -v '^#' >opensm.tables
	stop opensm
	stop ibsim

	ibfm import --conf opensm.conf >ibfm.yaml
	start_ibsim fabric.topo
	start_ibfmd --config ibfm.yaml
	wait_up
	survey
	answers >ibfm.answers
	tables | grep -v '^#' >ibfm.tables
	expect_in opensm.answers '0x1064e51: 0x7 '
	expect_in opensm.tables '0xC0'
	diff opensm.answers ibfm.answers
	diff opensm.tables ibfm.tables
}

test_classes_by_name() {
	need_programs saquery smpquery
	generate fattree2 4 >fabric.topo
	cat >ibfm.yaml <<-EOF
		qos:
		  classes:
		    - {name: storage, share: 30%, match: [nfs-rdma, lustre, srp, {tcp-port: 4420}]}
		    - {name: ip, priority: true, mtu: 2048, match: [ipoib]}
	EOF
	start_sim fabric.topo
	start_ibfmd --config ibfm.yaml
	wait_up
	survey
	expect_equal "$(sl_of h1 h5 --service_id 0x1064e51 --pkey 0xffff)" 0x1 "the SL of NFS"
	expect_equal "$(sl_of h1 h5 --service_id 0x1064e52 --pkey 0xffff)" 0x0 "an unknown service's SL"
	expect_equal "$(path_of h1 h5 --pkey 0xffff | cut -d ' ' -f 1,2)" "0x2 0x84" "IPoIB's SL and MTU"
	on_fabric saquery -g >groups
	expect_in groups 'SL\.+0x2'

	on_fabric smpquery sl2vl "$(lid_of leaf0)" 3 >map
	expect_equal "$(grep -c ': | 0| 1| 2| 0|' map)" 5 "the inputs with this map"
	on_fabric smpquery portinfo "$(lid_of h1)" 1 >info
	expect_in info 'VLHighLimit:\.+254'
	on_fabric smpquery vlarb "$(lid_of h1)" | tr '|' ' ' >weights
	read -ra lanes < <(grep -m 1 '^VL  ' weights | cut -d : -f 2)
	read -ra weights < <(grep -m 1 '^WEIGHT' weights | cut -d : -f 2)
	local i storage=0 all=0
	for i in "${!lanes[@]}"; do
		all=$((all + weights[i]))
		storage=$((storage + (lanes[i] == 1) * weights[i]))
	done
	((100 * storage >= 28 * all && 100 * storage <= 32 * all)) || fail "storage weighs $storage of $all"

	ask qos >out
	expect_in out '^storage +1 +1 +30% +(29|30)\.[0-9]%'
	ask qos explain h1 h5 --service nfs-rdma >out
	expect_in out 'the rule "nfs-rdma" at .*ibfm.yaml:3 '
	expect_equal "$(ask qos explain h1 h5 --service udp:4420 --json | jq -r .class)" default
	expect_status 2 ask qos explain h1 h5 --service nonsense
	expect_status 2 ask qos explain h1 nobody
}

run_cases "$@"
