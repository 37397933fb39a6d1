# The files with rows are built once more for ibfmd; see IN_IBFM.
command_rows = \
	commands/api.c \
	commands/configuration.c \
	commands/congestion.c \
	commands/connections.c \
	commands/groups.c \
	commands/jobs.c \
	commands/maintenance.c \
	commands/mastership.c \
	commands/on_call.c \
	commands/partitions.c \
	commands/qos.c \
	commands/reports.c \
	commands/routing.c \
	commands/state.c \
	commands/status.c \
	commands/support.c \
	commands/topology.c

libibfm_a_SOURCES += \
	$(command_rows) \
	commands/archive.c \
	commands/archive.h \
	commands/audit.c \
	commands/commands.c \
	commands/commands.h \
	commands/congestion_plot.c \
	commands/congestion_simulate.c \
	commands/congestion_simulate.h \
	commands/job_file.c \
	commands/job_file.h \
	commands/live.c \
	commands/live.h \
	commands/offline.c \
	commands/offline.h \
	commands/plan.c \
	commands/planning.c \
	commands/planning.h \
	commands/probe.c \
	commands/probe.h \
	commands/unfit.c \
	commands/unfit.h

bin_PROGRAMS += ibfm
ibfm_SOURCES = commands/main.c
