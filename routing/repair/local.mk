libibfm_a_SOURCES += \
	routing/repair/avoided.c routing/repair/avoided.h \
	routing/repair/baseline.c routing/repair/baseline.h \
	routing/repair/change.c routing/repair/change.h \
	routing/repair/column.c routing/repair/column.h \
	routing/repair/home.c routing/repair/home.h \
	routing/repair/layout.c routing/repair/layout.h \
	routing/repair/mend.c routing/repair/mend.h \
	routing/repair/mender.c routing/repair/mender.h \
	routing/repair/order.c routing/repair/order.h \
	routing/repair/orphans.c routing/repair/orphans.h \
	routing/repair/patch.c routing/repair/patch.h \
	routing/repair/repair.c routing/repair/repair.h \
	routing/repair/review.c routing/repair/review.h \
	routing/repair/schedule.c routing/repair/schedule.h \
	routing/repair/survey.c routing/repair/survey.h \
	routing/repair/turns.c routing/repair/turns.h \
	routing/repair/unseen.c routing/repair/unseen.h \
	routing/repair/detour.c

tests_unit_SOURCES += \
	tests/repair/site.c tests/repair/site.h \
	tests/repair/adoption.c tests/repair/balance.c tests/repair/faults.c tests/repair/order.c \
	tests/repair/unseen.c

dist_doc_DATA += docs/repair.md
