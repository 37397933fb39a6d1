/* A fabric in the formats of other programs. Whatever nodes call themselves stays text in each. */
#pragma once

#include "fabric/fabric.h"

#include <stdio.h>

/* One cell, from printable text. */
void csv_write_text(FILE *out, const char *text);
/* One row for each cable. It reads back as a cabling plan. */
void export_csv(const struct fabric *fabric, FILE *out);
void export_dot(const struct fabric *fabric, FILE *out);
/* These place the hosts by a rail; see report/host_places.h. Slurm's topology.conf, and its
 * topology.yaml: */
void export_slurm(const struct fabric *fabric, const char *rail, FILE *out);
void export_slurm_yaml(const struct fabric *fabric, const char *rail, FILE *out);
/* A line for each host: its name, and a label for each tier. */
void export_kubernetes(const struct fabric *fabric, const char *rail, FILE *out);
