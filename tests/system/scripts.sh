#!/bin/bash
# The project's own scripts, on small trees that are made here.
# shellcheck source=lib.sh disable=SC2317 # run_cases finds the cases by name
source "$(dirname "$0")/lib.sh"

# source_file PATH [HEADER]
source_file() {
	mkdir -p "tree/${1%/*}"
	echo "#include \"${2:-base/util.h}\"" >"tree/$1"
}

test_an_include_against_the_layers_is_refused() {
	source_file fabric/topology/read.c fabric/fabric.h
	source_file routing/tree/routes.c mad/wire/mad.h
	source_file plan/plan.c congestion/settings.h
	expect_status 0 "$ROOT/scripts/check-includes" tree

	source_file fabric/fabric.c fabric/topology/topology.h
	source_file routing/tree/engine.c routing/general/anneal.h
	source_file plan/qos.c congestion/manager.h
	expect_status 1 "$ROOT/scripts/check-includes" tree
	expect_in out '^fabric/fabric.c:1: fabric/topology/topology.h is not allowed in fabric$'
	expect_in out '^routing/tree/engine.c:1: routing/general/anneal.h is not allowed'
	expect_in out '^plan/qos.c:1: congestion/manager.h is not allowed'
}

test_a_folder_without_a_row_is_refused() {
	source_file routing/novel/engine.c
	expect_status 1 "$ROOT/scripts/check-includes" tree
	expect_in out '^routing/novel has no row'
}

test_rows_that_form_a_cycle_are_refused() {
	source_file fabric/fabric.c
	sed 's|\[mad/wire\]="|&policy |' "$ROOT/scripts/check-includes" >check
	expect_status 1 bash check tree
	expect_in out 'cycle: fabric -> mad/wire -> policy -> fabric$'
}

test_a_library_that_appears_later_is_configured_in() {
	need_programs autoreconf pkg-config make
	mkdir -p project/scripts libraries
	cp "$ROOT/scripts/build" project/scripts
	cat >project/configure.ac <<-'END'
		AC_INIT([project], [1])
		PKG_CHECK_EXISTS([late], [AC_SUBST([LATE], [found])])
		AC_CONFIG_FILES([Makefile])
		AC_OUTPUT
	END
	printf 'all:\n\techo "@LATE@" >result\nclean:\n\trm -f object\n' >project/Makefile.in
	export PKG_CONFIG_PATH=$SCRATCH/libraries
	project/scripts/build built all
	expect_equal "$(<built/result)" ''

	touch built/object
	printf 'Name: late\nDescription: late\nVersion: 1\n' >libraries/late.pc
	project/scripts/build built all
	expect_equal "$(<built/result)" found
	[ -e built/object ] || fail 'everything was built again'

	rm built/config.log
	project/scripts/build built all
	[ ! -e built/config.log ] || fail 'it was configured again for nothing'
}

# project_script PATH COMMANDS
project_script() {
	mkdir -p "project/${1%/*}"
	printf '#!/bin/bash\n%s\n' "$2" >"project/$1"
	chmod +x "project/$1"
}

test_benchmarks_are_capped_kept_and_resumed() {
	project_script scripts/build :
	project_script scripts/install-packages :
	project_script bench/a-greedy.sh 'dd if=/dev/zero of=/dev/null bs=200M count=1'
	project_script bench/b-quick.sh "echo ran >>$SCRATCH/runs; echo figure 7"
	cp "$ROOT/bench/all.sh" project/bench
	export RESULTS=kept

	MEGABYTES=100 expect_status 1 project/bench/all.sh
	expect_in out '^unfinished: a-greedy$'
	expect_in kept/a-greedy.unfinished 'memory exhausted'
	expect_in kept/b-quick.txt '^figure 7$'

	MEGABYTES=400 expect_status 0 project/bench/all.sh
	expect_in out '^2 of 2 results'
	expect_in out '^figure 7$'
	expect_equal "$(<runs)" ran

	project_script bench/endless.sh "(trap '' TERM; exec flock $SCRATCH/lock sleep 600) & wait"
	MINUTES=0.01 expect_status 1 project/bench/all.sh endless
	expect_in kept/endless.unfinished '^stopped at the cap'
	wait_until flock -n lock true
	expect_status 2 project/bench/all.sh unheard-of
}

run_cases "$@"
