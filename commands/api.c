/* The API's tokens, and the commands behind UFM's routes. */
#include "commands/commands.h"
#include "manager/api/tokens.h"
#include "manager/api/ufm.h"
#include "manager/partitions/by_key.h"
#include "report/table.h"

static void print_tokens(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *tokens = json_object_get(result, "tokens");

	if (json_array_size(tokens))
		print_json_table(stdout, tokens, "name", "role", "created", "by");
	else
		print_line(stdout, TONE_PLAIN, "There is no token.");
}

/* Alone on its line, for a script to take. */
static void print_token(UNUSED const struct cli_call *call, const json_t *result)
{
	if (json_object_get(result, "token"))
		puts(json_get_text(result, "token"));
}

static void print_revoked(UNUSED const struct cli_call *call, const json_t *result)
{
	print_line(stdout, TONE_PLAIN, "Token %s %s revoked", json_get_text(result, "name"),
		   json_get_flag(result, "dry_run") ? "would be" : "is");
}

#define CHANGES_TOKENS(type)                                                  \
	.needs = NEEDS_MASTER, .feature = &tokens_feature, .change = &(type), \
	.while_frozen = true, .timeout = 30
#define PKEY                                                                            \
	{                                                                               \
		"pkey", "N", .type = ARGUMENT_INTEGER, .least = 1, .most = PKEY_DEFAULT \
	}
#define GUIDS(membership)                           \
	{                                           \
		membership, "GUID", .repeats = true \
	}
/* Clients wait 10 s or more. */
#define CHANGES_BY_KEY(type)                                                          \
	.audience = FOR_TENANTS, .needs = NEEDS_PLAN, .feature = &partitions_feature, \
	.change = &(type), .waits = true, .timeout = 8

const struct command api_commands[] = {
	{ .name = "api tokens list",
	  .summary = "list who may use the API",
	  .audience = FOR_NO_OTHERS,
	  .feature = &tokens_feature,
	  .serve = serve_tokens,
	  .print = print_tokens },
	{ .name = "api tokens create",
	  .summary = "let a client use the API",
	  .details = "The token is shown this once. It also serves as the password of NAME.",
	  .arguments = ARGUMENTS(
		  { "name", .operand = REQUIRED },
		  { "role", "ROLE", "read, jobs, tenants or admin", .choices = ROLE_NAMES }),
	  CHANGES_TOKENS(create_token_change),
	  .print = print_token },
	{ .name = "api tokens revoke",
	  .summary = "make a token worthless",
	  .arguments = ARGUMENTS({ "name", .operand = REQUIRED }),
	  CHANGES_TOKENS(revoke_token_change),
	  .print = print_revoked },

	{ .name = "ufm version", .serve = serve_ufm_version },
	{ .name = "ufm keys", .needs = NEEDS_PLAN, .serve = serve_ufm_keys },
	{ .name = "ufm ports",
	  .arguments = ARGUMENTS({ "sys_type", "KIND" }),
	  .needs = NEEDS_PLAN,
	  .serve = serve_ufm_ports },
	{ .name = "ufm partitions",
	  .arguments = ARGUMENTS(PKEY, { "guids_data" }, { "qos_conf" }),
	  .needs = NEEDS_PLAN,
	  .serve = serve_ufm_partitions },
	{ .name = "ufm grant",
	  .arguments = ARGUMENTS(
		  { "action", .operand = REQUIRED,
		    .choices = CHOICES("create", "set", "add", "replace") },
		  PKEY, GUIDS("full"), GUIDS("limited"), { "index0" }, { "ipoib" },
		  { "mtu", "BYTES", .type = ARGUMENT_INTEGER },
		  { "sl", "N", .type = ARGUMENT_INTEGER, .most = 15 },
		  { "rate_mbps", "N", .type = ARGUMENT_INTEGER, .least = 2500, .most = 300000 }),
	  CHANGES_BY_KEY(grant_by_key_change) },
	{ .name = "ufm revoke",
	  .arguments = ARGUMENTS(
		  { "action", .operand = REQUIRED, .choices = CHOICES("remove", "delete") }, PKEY,
		  GUIDS("full")),
	  CHANGES_BY_KEY(revoke_by_key_change) },
	{ 0 },
};
