#!/bin/bash
# OpenSM and ibfmd each bring up the same fresh fabric, and everything that they can set is compared.
# The differences must be exactly those in the table of docs/reference/opensm.md.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# A device of every profile, a host with two ports, and unused ports. ibsim has no profiles.
write_fabric() {
	cat >fabric.topo <<-'EOF'
		vendid=0x2c9
		devid=0x1021
		caguid=0x100
		Ca 1 "H-0000000000000100" # "manager"
		[1](101) "S-0000000000001000"[1] # lid 0 lmc 0 "managed" lid 0 4xEDR

		vendid=0x2c9
		devid=0x1003
		caguid=0x200
		Ca 2 "H-0000000000000200" # "old"
		[1](201) "S-0000000000001000"[2] # lid 0 lmc 0 "managed" lid 0 4xQDR
		[2](202) "S-0000000000002000"[1] # lid 0 lmc 0 "unmanaged" lid 0 4xQDR

		vendid=0x2c9
		devid=0x1021
		caguid=0x300
		Ca 1 "H-0000000000000300" # "new"
		[1](301) "S-0000000000002000"[2] # lid 0 lmc 0 "unmanaged" lid 0 4xEDR

		vendid=0x2c9
		devid=0xcf09
		caguid=0x400
		Ca 1 "H-0000000000000400" # "aggregation"
		[1](401) "S-0000000000002000"[5] # lid 0 lmc 0 "unmanaged" lid 0 4xEDR

		vendid=0x2c9
		devid=0xd2f2
		switchguid=0x1000(1000)
		Switch 6 "S-0000000000001000" # "managed" enhanced port 0 lid 0 lmc 0
		[1] "H-0000000000000100"[1](101) # "manager" lid 0 4xEDR
		[2] "H-0000000000000200"[1](201) # "old" lid 0 4xQDR
		[3] "S-0000000000003000"[1] # "spine" lid 0 4xEDR

		vendid=0x2c9
		devid=0xd2f2
		switchguid=0x2000(2000)
		Switch 6 "S-0000000000002000" # "unmanaged" base port 0 lid 0 lmc 0
		[1] "H-0000000000000200"[2](202) # "old" lid 0 4xQDR
		[2] "H-0000000000000300"[1](301) # "new" lid 0 4xEDR
		[3] "S-0000000000003000"[2] # "spine" lid 0 4xEDR
		[5] "H-0000000000000400"[1](401) # "aggregation" lid 0 4xEDR

		vendid=0x2c9
		devid=0xcf08
		switchguid=0x3000(3000)
		Switch 4 "S-0000000000003000" # "spine" base port 0 lid 0 lmc 0
		[1] "S-0000000000001000"[3] # "managed" lid 0 4xEDR
		[2] "S-0000000000002000"[3] # "unmanaged" lid 0 4xEDR
	EOF
}

write_opensm_files() {
	cat >opensm.conf <<-EOF
		partition_config_file $PWD/partitions.conf
		subnet_prefix 0xfe80000000000012
		m_key 0x1234
		m_key_lease_period 60
		lmc 1
		subnet_timeout 17
		packet_life_time 0x11
		head_of_queue_lifetime 0x11
		leaf_head_of_queue_lifetime 0x0f
		vl_stall_count 6
		leaf_vl_stall_count 5
		qos TRUE
		qos_high_limit 4
		qos_vlarb_high 0:4,1:0,2:32
		qos_vlarb_low 0:64,1:128,2:192,3:16,4:8,5:8,6:8,7:8
		qos_ca_vlarb_low 0:96,1:32,2:32,3:32
		qos_sl2vl 0,1,2,3,4,5,6,7,0,1,2,3,15,15,15,15
		qos_swe_sl2vl 0,2,1,3,4,5,6,7,0,1,2,3,15,15,15,15
	EOF
	cat >partitions.conf <<-EOF
		Default=0x7fff, ipoib : ALL=limited, SELF=full;
		Storage=0x10, ipoib, sl=1 : 0x201=full, 0x301=limited;
		Jobs=0x20 : 0x202=full, 0x301=full, ALL_SWITCHES=limited;
	EOF
}

# survey MANAGER: into MANAGER.tsv. Routes are free, so they only have to be sound. M_Key violations
# are left out: they are no setting, and OpenSM causes some when it restarts.
survey() {
	wait_until referee_passes
	on_fabric attributes 2>attributes.log | grep -v '^PortInfo.MkeyViolations' >"$1.tsv"
	expect_equal "$(grep -c '^PortInfo.LinkState' "$1.tsv")" 24 "the number of ports read"
	[ "$SIMULATOR" = ibsim ] ||
		expect_equal "$(sim_do counters | grep ^refused_sets)" refused_sets=0 "$1's count"
}

has_multicast_top() {
	on_fabric attributes | awk -F '\t' '$1 == "SwitchInfo.MulticastFDBTop" && $4 == "0" { unset = 1 }
		END { exit unset }'
}

# compare SIMULATOR CONFIGURATION: adds lines to the file `differences`, with the configuration, the
# field, the kind of port, the place, OpenSM's value and ibfm's.
compare() {
	local opensm=() ibfmd=()
	[ "$2" = defaults ] || opensm=(-F opensm.conf -P partitions.conf) ibfmd=(--config ibfm.yaml)
	rm -rf ./*.state

	"start_$1" fabric.topo
	start_opensm "${opensm[@]}"
	wait_up 1 opensm
	if [ "$1 $2" = "sim imported" ]; then
		# A profile loses a port's QoS tables with a change of VLs, which OpenSM makes after it
		# has written them. It writes them all again when it starts.
		stop opensm
		start_opensm "${opensm[@]}"
		wait_up 1 opensm
	fi
	survey opensm
	stop_all

	"start_$1" fabric.topo
	start_ibfmd "${ibfmd[@]}"
	wait_up
	[ "$1" = ibsim ] || wait_until has_multicast_top # which follows SUBNET UP
	survey ibfmd
	stop_all

	awk -F '\t' -v OFS='\t' -v configuration="$2" '
		{ key = $1 OFS $2 OFS $3; keys[key]; value[FILENAME, key] = $4 "" }
		END {
			for (key in keys)
				if (value["opensm.tsv", key] != value["ibfmd.tsv", key])
					print configuration, key, value["opensm.tsv", key], value["ibfmd.tsv", key]
		}' opensm.tsv ibfmd.tsv >>differences
}

# A row of the manual stands for each of its fields, at each of its places, with each of its
# configurations. Where it gives values in backquotes, no others will do.
disagreements_with_the_manual() {
	sed -n '/^## What differs on the fabric/,/^## /p' "$ROOT/docs/reference/opensm.md" | tr -d '\t' |
		grep '^| `' | sed 's/ *| */\t/g' >listed
	awk -F '\t' '
		function allows(cell, value) { return cell !~ /`/ || index(cell, "`" value "`") }
		FILENAME == "listed" {
			gsub(/`/, "", $2)
			split($2, fields, ", "); split($3, kinds, ", "); split($4, configurations, ", ")
			for (f in fields) for (k in kinds) for (c in configurations) {
				key = configurations[c] ": " fields[f] " at " kinds[k]
				theirs[key] = $5; ours[key] = $6
			}
			next
		}
		{
			key = $1 ": " $2 " at " $3
			if (key in ours && allows(theirs[key], $5) && allows(ours[key], $6)) seen[key]
			else print "not listed: " key " (" $4 ") is " $5 " under OpenSM, and " $6 " under ibfmd"
		}
		END { for (key in ours) if (!(key in seen)) print "listed, but not found: " key }
	' listed differences | sort
}

test_only_what_the_manual_lists_differs_from_opensm() {
	local simulator configuration
	write_fabric
	write_opensm_files
	ibfm import --conf opensm.conf --keys-dir keys >ibfm.yaml
	for simulator in sim ibsim; do
		for configuration in defaults imported; do compare "$simulator" "$configuration"; done
	done
	disagreements_with_the_manual >disagreements
	[ ! -s disagreements ] || fail "$(cat disagreements)"
}

run_cases "$@"
