bin_PROGRAMS += ibfm
ibfm_SOURCES = cli/main.c

libibfm_a_SOURCES += \
	cli/cli.c \
	cli/cli.h \
	cli/commands.c \
	cli/commands.h \
	cli/help.c \
	cli/parse.c \
	cli/parse.h \
	cli/fabric_commands.c \
	cli/operator_commands.c \
	cli/routing_commands.c \
	cli/sa_commands.c \
	cli/policy_commands.c \
	cli/qos_commands.c \
	cli/congestion_commands.c \
	cli/connections_commands.c \
	cli/maintenance_commands.c \
	cli/mastership_commands.c \
	cli/live.c \
	cli/live.h \
	cli/state.c \
	cli/state.h \
	cli/topology_command.c \
	report/topology.c \
	report/topology.h \
	report/table.c \
	report/table.h
