#include "manager/api/tokens.h"

#include "conf/sections.h"
#include "report/describe.h"

#include <nettle/base16.h>
#include <nettle/base64.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>
#include <sys/random.h>

#define TOKEN_PREFIX "ibfm_"

enum { TOKEN_BYTES = 32, LONGEST_CREDENTIALS = 1024 };

struct token {
	const char *name;
	uint8_t role; /* counts from `read` */
	uint8_t hash[SHA256_DIGEST_SIZE];
	uint64_t created; /* microseconds since 1970 */
	const char *creator;
};

struct tokens {
	struct manager *manager;
	bool are_read;
	struct arena arena;
	POLICY_LIST(struct token) all;
};

static unsigned access_of(const void *token)
{
	return ((const struct token *)token)->role + 1;
}

static const struct section section = {
	"api-tokens",
	SECTION_VERSIONED,
	sizeof(struct token),
	.key = FIELDS(FIELD(struct token, name, field_text)),
	.words = FIELDS(FIELD(struct token, role, field_word, .most = CALLER_ADMIN - CALLER_READ,
			      .words = ROLE_NAMES),
			FIELD(struct token, hash, field_bytes),
			FIELD(struct token, created, field_decimal),
			FIELD(struct token, creator, field_text)),
	.access = access_of,
};

const char *role_name(enum caller role)
{
	return ROLE_NAMES[role - CALLER_READ];
}

static void hash_secret(const char *secret, uint8_t hash[SHA256_DIGEST_SIZE])
{
	struct sha256_ctx context;

	sha256_init(&context);
	sha256_update(&context, strlen(secret), (const uint8_t *)secret);
	sha256_digest(&context, SHA256_DIGEST_SIZE, hash);
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct token *)a)->name, ((const struct token *)b)->name);
}

static struct tokens *current(struct tokens *tokens)
{
	if (tokens->are_read)
		return tokens;
	arena_free(&tokens->arena);
	*tokens = (struct tokens){ tokens->manager, true };
	FOR_EACH_RECORD (struct token, token, tokens->manager->records, &section, &tokens->arena)
		POLICY_LIST_PUSH(&tokens->all, &tokens->arena, *token);
	VEC_SORT(&tokens->all, by_name);
	return tokens;
}

static bool identify_as(struct identity *identity, const char *name, unsigned role)
{
	snprintf(identity->name, sizeof(identity->name), "%s", name);
	identity->role = (enum caller)(CALLER_READ + (int)role);
	return true;
}

/* `name` may be NULL. */
static bool by_token(struct tokens *tokens, const char *name, const char *secret,
		     struct identity *identity)
{
	uint8_t hash[SHA256_DIGEST_SIZE];

	hash_secret(secret, hash);
	VEC_FOREACH (token, &tokens->all)
		if (memeql_sec(hash, token->hash, sizeof(hash)) &&
		    (!name || !strcmp(name, token->name)))
			return identify_as(identity, token->name, token->role);
	return false;
}

static bool by_password(struct tokens *tokens, const char *encoded, struct identity *identity)
{
	char text[BASE64_DECODE_LENGTH(LONGEST_CREDENTIALS) + 1] = "", *colon;
	struct base64_decode_ctx context;
	size_t length = sizeof(text) - 1;

	base64_decode_init(&context);
	if (strlen(encoded) > LONGEST_CREDENTIALS ||
	    !base64_decode_update(&context, &length, (uint8_t *)text, strlen(encoded), encoded) ||
	    !(colon = strchr(text, ':')))
		return false;
	*colon = '\0';
	return by_token(tokens, text, colon + 1, identity);
}

static bool by_certificate(const struct api_policy *policy, const char *names,
			   struct identity *identity)
{
	VEC_FOREACH (client, &policy->clients)
		for (const char *name = names, *end; *name; name = end + !!*end) {
			end = strchrnul(name, ' ');
			if (strlen(client->name) == (size_t)(end - name) &&
			    !strncasecmp(client->name, name, end - name))
				return identify_as(identity, client->name, client->role);
		}
	return false;
}

/* UFM's clients put a token after "Basic" as it is. */
bool api_identify(struct manager *manager, const struct api_request *request,
		  struct identity *identity)
{
	struct tokens *tokens = current(manager_feature_state(manager, &tokens_feature));
	const char *header = request->authorization, *credentials = strchrnul(header, ' ');
	bool is_basic = !strncasecmp(header, "Basic ", strlen("Basic ")),
	     is_bearer = !strncasecmp(header, "Bearer ", strlen("Bearer "));

	credentials += strspn(credentials, " ");
	if (!*credentials)
		return by_certificate(&manager->policy->api, request->certificate, identity);
	return ((is_basic || is_bearer) && by_token(tokens, NULL, credentials, identity)) ||
	       (is_basic && by_password(tokens, credentials, identity));
}

static bool check_create(struct change *change)
{
	struct token token = { json_get_text(change->arguments, "name"),
			       .created = clock_wall(change->manager->clock),
			       .creator = change->user };
	char secret[sizeof(TOKEN_PREFIX) + BASE16_ENCODE_LENGTH(TOKEN_BYTES)] = TOKEN_PREFIX;
	uint8_t bytes[TOKEN_BYTES];

	while (ROLE_NAMES[token.role] &&
	       strcasecmp(ROLE_NAMES[token.role], json_get_text(change->arguments, "role")) != 0)
		token.role++;
	change->needs_plan = false;
	change->misused =
		!conf_check_name(token.name, &change->error) ||
		!(ROLE_NAMES[token.role] ||
		  REFUSE(change, "give its role with --role: read, jobs, tenants or admin"));
	if (change->misused)
		return false;
	if (records_have(change->draft, &section, &token))
		return REFUSE(
			change,
			"there is a token \"%s\" already; revoke it first, or choose another name",
			token.name);
	if (current(change->state)->all.count >= MAX_TOKENS)
		return REFUSE(change, "there are %d tokens, which is the limit", MAX_TOKENS);
	if (getrandom(bytes, sizeof(bytes), GRND_NONBLOCK) != sizeof(bytes))
		return REFUSE(change, "the kernel has no random numbers yet; try again");
	base16_encode_update(secret + strlen(TOKEN_PREFIX), sizeof(bytes), bytes);
	hash_secret(secret, token.hash);
	records_write(change->draft, &section, &token);
	change_report(change,
		      json_pack("{ss ss ss*}", "name", token.name, "role", ROLE_NAMES[token.role],
				"token", change->dry_run ? NULL : secret));
	return true;
}

static bool check_revoke(struct change *change)
{
	const char *name = json_get_text(change->arguments, "name");

	change->needs_plan = false;
	/* A slip of the fingers must not pass for a revocation. */
	if (!records_erase(change->draft, &section, &(struct token){ name }))
		return REFUSE_AS(change, "missing",
				 "there is no token \"%.80s\"; `ibfm api tokens list` has those "
				 "that there are",
				 name);
	change_report(change, json_pack("{so}", "name", json_text(name)));
	return true;
}

const struct change_type create_token_change = { .untried = true, .check = check_create };
const struct change_type revoke_token_change = { .untried = true,
						 .revokes = true,
						 .check = check_revoke };

void serve_tokens(void *state, struct command_call *call)
{
	struct tokens *tokens = current(state);
	json_t *list = json_array();

	VEC_FOREACH (token, &tokens->all)
		json_array_append_new(list,
				      json_pack("{so ss so so}", "name", json_text(token->name),
						"role", ROLE_NAMES[token->role], "created",
						time_json((int64_t)token->created), "by",
						json_text(token->creator)));
	command_reply(call, json_pack("{so}", "tokens", list));
}

static void note_change(void *state, const char *name, UNUSED const char *key,
			UNUSED const char *value)
{
	((struct tokens *)state)->are_read &= strcmp(name, section.name) != 0;
}

static void init(void *state, struct manager *manager)
{
	records_watch(manager->records, note_change, state);
}

static void destroy(void *state)
{
	arena_free(&((struct tokens *)state)->arena);
}

const struct feature tokens_feature = { .size = sizeof(struct tokens),
					.init = init,
					.destroy = destroy,
					.sections = SECTIONS(&section) };
