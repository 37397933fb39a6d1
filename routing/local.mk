libibfm_a_SOURCES += \
	routing/engine.h \
	routing/graph.c \
	routing/graph.h \
	routing/hosts.c \
	routing/hosts.h \
	routing/ranking.c \
	routing/routing.c \
	routing/routing.h \
	routing/score.c \
	routing/score.h \
	routing/updown.c \
	routing/updown.h \
	routing/verify/credit_loop.c \
	routing/verify/routes.c \
	routing/verify/service_levels.c \
	routing/verify/verify.h \
	routing/verify/wiring.c \
	routing/verify/wiring.h

tests_unit_SOURCES += \
	tests/routing/fabrics.c \
	tests/routing/fabrics.h \
	tests/routing/verify.c
