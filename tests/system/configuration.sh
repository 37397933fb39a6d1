#!/bin/bash
# The sample, the manual page and `ibfm check`; and OpenSM's files, imported and held to OpenSM.
# shellcheck disable=SC2317 # run_cases finds the cases by name
. "$(dirname "$0")/lib.sh"

# The keys that the schema allows inside the YAML with a hole, %s, by its refusal of any other.
keys_at() {
	# shellcheck disable=SC2059
	printf "$1" 'qqqqqqqqqq: 1' >probe.yaml
	expect_status 1 ibfm check probe.yaml
	expect_in err 'use one of: '
	sed 's/.*use one of: //; s/,//g' err
}

test_the_sample_is_valid_with_every_line_switched_on() {
	ibfm check "$ROOT/conf/ibfm.yaml"
	sed -E 's/^#([a-z]|  [^ ]|    )/\1/' "$ROOT/conf/ibfm.yaml" >full.yaml
	echo '0x10 "leaf1"' >node-name-map
	(umask 077 && echo 0x1234 | tee m.key >sm.key)
	expect_status 0 ibfm check full.yaml
	[ ! -s err ] || fail "the sample warns: $(<err)"
	for key in $(keys_at '%s'); do expect_in full.yaml "^$key:"; done
}

test_the_manual_page_has_every_key() {
	need_programs groff
	groff -man -ww -Tascii -P -cbou -rLL=300n "$BUILD/man/ibfm.yaml.5" >page 2>complaints
	[ ! -s complaints ] || fail "$(<complaints)"
	for section in $(keys_at '%s'); do
		expect_in page "^ +$section: "
		grep -q "^ *$section: MAP" page || continue
		for key in $(keys_at "$section: {%s}"); do expect_in page "^ +$section\.$key: "; done
	done
	for key in $(keys_at 'partitions: [{%s}]'); do expect_in page "^ +partitions\[]\.$key: "; done
	sed -n '/^EXAMPLE/,/^SEE ALSO/ { /^ /p }' page >example.yaml
	ibfm check example.yaml
}

test_check_names_the_place_and_can_use_a_topology() {
	generate ring 5 1 >ring.topo
	printf 'routing:\n  engine: tree\n' >tree.yaml
	printf 'routing:\n  order: ["gpu*"]\n' >unmatched.yaml
	printf 'routing:\n  ordre: [h1]\n' >typo.yaml
	expect_status 0 ibfm check tree.yaml
	expect_status 1 ibfm check tree.yaml --topology ring.topo
	expect_status 0 ibfm check unmatched.yaml --topology ring.topo
	expect_in err 'unmatched.yaml:2:11: "gpu\*" matches nothing'
	expect_status 1 ibfm check typo.yaml
	expect_in err 'typo.yaml:2:3: unknown key "ordre"; did you mean "order"'
}

test_hosts_of_qos_and_congestion_that_match_nothing_warn() {
	generate fattree2 4 2 >fabric.topo
	cat >ibfm.yaml <<-END
		qos:
		  classes: [{name: bulk, share: 30%}]
		  rules: [{class: bulk, source: [lost1], destination: [lost2, h1]}]
		congestion:
		  enabled: true
		  hosts: [lost3, h1]
		  overrides: [{hosts: [lost4], increase: 2}]
	END
	expect_status 0 ibfm check ibfm.yaml --topology fabric.topo
	expect_equal "$(sed -n 's/.*"\(.*\)" matches nothing.*/\1/p' err | xargs)" "lost1 lost2 lost3 lost4"
}

test_files_from_real_sites_import_and_pass_the_check() {
	need_shared opensm-files
	for file in "$SHARED"/opensm-files/*.{conf,partitions}; do
		expect_status 0 ibfm import "--${file##*.}" "$file" --cache-dir .
		expect_not_in err 'does not know this option'
		mv out imported.yaml
		ibfm check imported.yaml
	done
}

test_opensm_at_its_defaults_leaves_nothing_out() {
	need_programs opensm
	opensm -F /dev/null -c written.conf >/dev/null 2>&1
	sed 's|/etc/opensm/|/nonexistent/|' written.conf >opensm.conf
	expect_status 0 ibfm import --conf opensm.conf --cache-dir . --json
	expect_equal "$(jq -r '.notes[].text | select(contains("cannot read") | not)' out)" "" "what was left out"
}

# Each end port's GUID, its key at index 0 and its set of keys.
installed_pkeys() {
	on_fabric ibnetdiscover -p | awk '$1 == "CA" || $1 == "SW" { print $4, $2 }' | sort -u |
		while read -r guid lid; do
			on_fabric smpquery pkeys "$lid" | grep -o '0x[0-9a-f]\{4\}' >table
			echo "$guid first $(head -n 1 table) all $(grep -v 0x0000 table | sort | xargs)"
		done
}

# expect_pkeys_as_from_opensm PARTITIONS [OPTION VALUE]: each manager gets a fabric of its own.
expect_pkeys_as_from_opensm() {
	generate fattree2 4 2 >fabric.topo
	printf 'partition_config_file %s\n%s\n' "$(realpath "$1")" "${*:2}" >opensm.conf
	start_ibsim fabric.topo
	start_opensm -F opensm.conf -P "$1" -o
	finish opensm
	installed_pkeys >theirs
	stop ibsim

	ibfm import --conf opensm.conf --cache-dir . >imported.yaml
	rm -rf ibfmd.state opensm.state
	start_ibsim fabric.topo
	start_ibfmd --once --config imported.yaml
	finish ibfmd
	installed_pkeys >ours
	stop ibsim
	expect_equal "$(wc -l <theirs)" 8 "the number of end ports"
	# With both keys allowed, OpenSM leaves index 0 of a limited member empty.
	[ $# = 1 ] || sed -i 's/ first [^ ]*//' theirs ours
	diff theirs ours
}

write_awkward_partitions() {
	cat >partitions.conf <<-END
		# Overrides in both directions, split and nameless definitions, and a node's GUID.
		Default=0x7fff, ipoib : ALL=full, 0x0002c90300000031=limited ;
		late=0x8010 : 0x0002c90300000031=full, ALL_SWITCHES=full, ALL=limi, SELF=full ;
		share=0x20, defmember=full : 0x0002c90300000031,
		    783964675506289=limited ;  share=0x20 : 0x0002c90300000081=both, 0x0002c90300000010 ;
		generated, ipoib, mtu=5 : ALL_CAS=full, 0x0002c90300000071 ;
		generated : ALL_SWITCHES ;
		0x30, indx0 : 0x0002c90300000071=full, 0x0002c90300000081, 0xdead ;
		nobody=0x40 : ;
		groups=0x50,ipoib:
		    mgid=ff12:401b::16,sl=0   # IGMP
		    0x0002c90300000081=FULL;
	END
}

test_imported_partitions_give_the_keys_that_opensm_gives() {
	write_awkward_partitions
	expect_pkeys_as_from_opensm partitions.conf
	expect_in ours '0x0002c90300000071 first 0x8030 all 0x0001 0x0010 0x0020 0x8030 0xffff'
	expect_pkeys_as_from_opensm partitions.conf allow_both_pkeys TRUE
	echo 'only=5 : ALL_CAS ;' >partitions.conf
	expect_pkeys_as_from_opensm partitions.conf
	echo '# only=5 : ALL_CAS ;' >partitions.conf
	expect_pkeys_as_from_opensm partitions.conf
}

test_a_file_with_a_hole_is_not_read_in_part() {
	printf 'a=1 : ALL ;\n\0b=2 : ALL ;\n' >partitions.conf
	expect_status 1 ibfm import --partitions partitions.conf
	expect_in err 'partitions.conf has a NUL byte at offset 12'
	expect_equal "$(<out)" '' "the translation"
}

test_any_file_in_utf_16_fails_the_import() {
	local encoding option
	for encoding in UTF-16 UTF-16LE UTF-16BE; do
		echo 'red=0x10 : ALL ;' | iconv -t "$encoding" >wide
		for option in --partitions --qos-policy --conf; do
			expect_status 1 ibfm import "$option" wide
			expect_in err 'wide has a NUL byte .*UTF-16'
		done
		for option in partition_config_file root_guid_file node_name_map_name; do
			printf 'routing_engine updn\n%s %s\n' "$option" "$PWD/wide" >opensm.conf
			expect_status 1 ibfm import --conf opensm.conf --cache-dir .
			expect_in err 'wide has a NUL byte .*UTF-16'
		done
		echo 'sm_priority 1' >opensm.conf
		for option in guid2lid guid2mkey; do
			cp wide "$option"
			expect_status 1 ibfm import --conf opensm.conf --cache-dir .
			expect_in err "$option has a NUL byte"
			rm "$option"
		done
	done
}

test_so_do_those_from_real_sites() {
	need_shared opensm-files
	for file in "$SHARED"/opensm-files/*.partitions; do expect_pkeys_as_from_opensm "$file"; done
}

run_cases "$@"
