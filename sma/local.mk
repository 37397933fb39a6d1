libibfm_a_SOURCES += sma/sma.h
