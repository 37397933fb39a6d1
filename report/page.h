/* The web page. Its files are in report/web, and are compiled in. Any thread. */
#pragma once

#include "report/health.h"

#include <stdio.h>

/* What the page draws, in a compact form that is the page's own and may change. */
census_report_fn report_map;

/* The file at a URL's path, for the caller to free; or NULL. */
char *page_file(const char *path, const char **content_type);
/* Writes the map of a subnet as one file that needs no server. */
void page_write_standalone(struct subnet *subnet, const char *title, FILE *out);
