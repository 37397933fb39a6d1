/* Hosts as a scheduler knows them: which host an adapter is in, and lists of hosts. Any thread. */
#pragma once

#include "base/arena.h"
#include "fabric/names.h"
#include "policy/list.h"

/* Whether a name can stand in Slurm's files and commands, which have no way to quote one. */
bool host_name_is_plain(const char *name);
bool name_character_is_plain(char character);
/* Empty for anything but an adapter whose description starts with a plain host name. */
struct name adapter_host(const struct fabric *fabric, const struct node *node);
/* Adapters of one host have the same, whatever the letter case and the domain. */
uint64_t host_key(const char *name);

/* gpu[001-018],login1, in the arena. Sorts the names, and says a repeated one once. */
const char *hostlist_text(text_list *names, struct arena *arena);
