/* Who may use the API. A token is 256 random bits, so a plain hash is all that need be stored. */
#pragma once

#include "manager/api/request.h"
#include "manager/commands/change.h"

enum { MAX_TOKENS = 4096 };

struct identity {
	char name[256];
	enum caller role;
};

extern const struct feature tokens_feature;
extern const struct change_type create_token_change, revoke_token_change;

serve_fn serve_tokens;

const char *role_name(enum caller role);
/* By its Authorization header if that says anything, and else by its certificate. */
bool api_identify(struct manager *manager, const struct api_request *request,
		  struct identity *identity);
