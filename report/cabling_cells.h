/* What the cells of a cabling plan say, in the spellings of people and of UFM. */
#pragma once

#include "report/cabling.h"

/* A port's number or label. */
bool cell_is_port(const char *text);
/* Fills in what the port's cell says of an end that has its name. False if it is no port. */
bool cell_read_port(const char *text, struct planned_end *end, struct arena *arena);
/* 4xHDR, HDR, HDR100, 200G, 200 Gb/s, or 200000 in Mb/s. Returns 0 for anything else. */
uint32_t cell_rate_mbps(const char *text);
