/* The M_Key that a port has under a scheme. */
#pragma once

#include "fabric/subnet.h"

/* 0 only if the secret is. Keys that are derived for each port are a stored format: they live in
 * the ports, so the derivation can never change. */
uint64_t m_key_for_port(struct m_key_scheme scheme, uint64_t port_guid);
