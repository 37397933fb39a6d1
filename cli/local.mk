libibfm_a_SOURCES += \
	cli/audit_command.c \
	cli/cli.c \
	cli/cli.h \
	cli/commands.c \
	cli/commands.h \
	cli/congestion_commands.c \
	cli/congestion_plot.c \
	cli/congestion_simulate.c \
	cli/congestion_simulate.h \
	cli/connections_commands.c \
	cli/fabric_commands.c \
	cli/help.c \
	cli/live.c \
	cli/live.h \
	cli/maintenance_commands.c \
	cli/mastership_commands.c \
	cli/offline.c \
	cli/offline.h \
	cli/operator_commands.c \
	cli/parse.c \
	cli/parse.h \
	cli/partition_commands.c \
	cli/plan_command.c \
	cli/planning.c \
	cli/planning.h \
	cli/policy_commands.c \
	cli/qos_commands.c \
	cli/routing_commands.c \
	cli/sa_commands.c \
	cli/state.c \
	cli/state.h \
	cli/support.c \
	cli/support.h \
	cli/topology_command.c

bin_PROGRAMS += ibfm
ibfm_SOURCES = cli/main.c
