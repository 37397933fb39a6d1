libibfm_a_SOURCES += sim/sim.h
