unit_template = $(srcdir)/packaging/ibfmd.service.in

systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = packaging/ibfmd.service packaging/ibfmd@.service

modulesloaddir = $(prefix)/lib/modules-load.d
dist_modulesload_DATA = packaging/ibfm.conf

packaging/ibfmd.service: $(unit_template) Makefile
	$(substitute) -e 's|[@]FOR_PORT@||; s|[@]SOCKET@|ibfmd|; s|[@]PORT_OPTION@||' \
		$(unit_template) >$@

packaging/ibfmd@.service: $(unit_template) Makefile
	$(substitute) -e 's|[@]FOR_PORT@| for port %i|; s|[@]SOCKET@|%i|; s|[@]PORT_OPTION@| -g %i|' \
		$(unit_template) >$@

examplesdir = $(docdir)/examples
dist_examples_DATA = packaging/examples/alerts.yml packaging/examples/grafana.json
dist_examples_SCRIPTS = packaging/examples/slurm-drain-hook packaging/examples/slurm-health-check

slurmdir = $(datadir)/ibfm/slurm
dist_slurm_SCRIPTS = packaging/slurm/prolog packaging/slurm/epilog packaging/slurm/sync

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = packaging/ibfm.bash

CLEANFILES += $(systemdunit_DATA)
EXTRA_DIST += packaging/debian packaging/ibfm.spec packaging/ibfmd.service.in
