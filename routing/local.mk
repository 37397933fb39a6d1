libibfm_a_SOURCES += \
	routing/auto.c \
	routing/engine.h \
	routing/export.c \
	routing/export.h \
	routing/general/anneal.c \
	routing/general/anneal.h \
	routing/general/balance.c \
	routing/general/balance.h \
	routing/general/engine.c \
	routing/general/polish.c \
	routing/general/polish.h \
	routing/general/shifts.c \
	routing/general/shifts.h \
	routing/general/turn_order.c \
	routing/general/turn_order.h \
	routing/graph.c \
	routing/graph.h \
	routing/hosts.c \
	routing/hosts.h \
	routing/pieces.c \
	routing/pieces.h \
	routing/ranking.c \
	routing/routing.c \
	routing/routing.h \
	routing/score.h \
	routing/score/loads.c \
	routing/score/score.c \
	routing/score/scorer.h \
	routing/score/throughput.c \
	routing/switch_routes.c \
	routing/tree/colours.c \
	routing/tree/engine.c \
	routing/tree/levels.c \
	routing/tree/routes.c \
	routing/tree/tree.h \
	routing/tree/trunks.c \
	routing/updown.c \
	routing/updown.h \
	routing/verify/credit_loop.c \
	routing/verify/routes.c \
	routing/verify/service_levels.c \
	routing/verify/verify.h \
	routing/verify/wiring.c \
	routing/verify/wiring.h \
	cli/planning.c \
	cli/planning.h \
	cli/plan_command.c \
	cli/audit_command.c

tests_unit_SOURCES += \
	tests/routing/fabrics.c \
	tests/routing/fabrics.h \
	tests/routing/verify.c \
	tests/routing/engines.c \
	tests/routing/score.c \
	tests/routing/options.c

dist_doc_DATA += docs/routing.md
