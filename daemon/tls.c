#include "daemon/tls.h"

#include "conf/files.h"
#include "daemon/certificate.h"
#include "manager/core/feature.h"

#include <gnutls/x509.h>
#include <unistd.h>

#define READING_PERIOD (1 * SECONDS)

enum { DAY = 24 * 60 * 60, DAYS_OF_WARNING = 14 };
enum file { CERTIFICATE, KEY, CLIENT_CA, FILES };

struct credentials {
	atomic_uint references;
	gnutls_certificate_credentials_t library;
	uint64_t digest; /* of the files */
	bool asks_clients;
	time_t expires;
};

struct reading {
	struct job job;
	struct policy *policy; /* NULL unless it is under way */
	const char *state_dir;
	uint64_t digest;	   /* of what is in force */
	struct credentials *found; /* NULL if that is the same, or unsound */
	struct error failure;
};

struct tls {
	struct manager *manager;
	struct timer timer;
	struct reading reading;
	struct error failure; /* of the last reading */
};

/* Only the loop changes it. */
static struct credentials *in_force;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void tls_release(struct credentials *credentials)
{
	if (!credentials || --credentials->references)
		return;
	gnutls_certificate_free_credentials(credentials->library);
	free(credentials);
}

static void put_in_force(struct credentials *credentials)
{
	struct credentials *before = in_force;

	pthread_mutex_lock(&lock);
	in_force = credentials;
	pthread_mutex_unlock(&lock);
	tls_release(before);
}

struct credentials *tls_equip(gnutls_session_t session)
{
	pthread_mutex_lock(&lock);

	struct credentials *credentials = in_force;
	credentials->references++;
	pthread_mutex_unlock(&lock);
	gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials->library);
	if (credentials->asks_clients)
		gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUEST);
	return credentials;
}

/* Returns NULL unless it can be read. */
static gnutls_x509_crt_t import(const gnutls_datum_t *der)
{
	gnutls_x509_crt_t certificate = NULL;

	if (gnutls_x509_crt_init(&certificate) >= 0 &&
	    gnutls_x509_crt_import(certificate, der, GNUTLS_X509_FMT_DER) >= 0)
		return certificate;
	gnutls_x509_crt_deinit(certificate);
	return NULL;
}

char *tls_client_names(gnutls_session_t session)
{
	gnutls_typed_vdata_st purpose = { GNUTLS_DT_KEY_PURPOSE_OID,
					  (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT };
	unsigned count = 0, faults;
	const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);
	gnutls_x509_crt_t certificate =
		chain && count &&
				gnutls_certificate_verify_peers(session, &purpose, 1, &faults) >=
					0 &&
				!faults
			? import(chain)
			: NULL;
	char *names = xstrdup(""), name[256];

	for (unsigned i = 0; certificate; i++) {
		size_t length = sizeof(name);
		int type =
			gnutls_x509_crt_get_subject_alt_name(certificate, i, name, &length, NULL);

		if (type < 0 && type != GNUTLS_E_SHORT_MEMORY_BUFFER)
			break;
		if (type == GNUTLS_SAN_DNSNAME && strcspn(name, " ") == length) {
			SCRATCH char *earlier = names;

			names = xasprintf("%s%s%s", earlier, *earlier ? " " : "", name);
		}
	}
	gnutls_x509_crt_deinit(certificate);
	return names;
}

static gnutls_datum_t datum_of(const struct policy_source *file)
{
	return (gnutls_datum_t){ (unsigned char *)file->bytes, file->length };
}

static bool take_files(struct credentials *credentials, const struct policy_source *files,
		       struct error *error)
{
	gnutls_datum_t certificate = datum_of(&files[CERTIFICATE]), key = datum_of(&files[KEY]),
		       authorities = datum_of(&files[CLIENT_CA]), der;
	int status = gnutls_certificate_set_x509_key_mem(credentials->library, &certificate, &key,
							 GNUTLS_X509_FMT_PEM);

	if (status < 0 ||
	    (status = gnutls_certificate_get_crt_raw(credentials->library, 0, 0, &der)) < 0)
		return FAIL(error, "%s and %s are not a certificate and its key, in PEM: %s",
			    files[CERTIFICATE].path, files[KEY].path, gnutls_strerror(status));

	gnutls_x509_crt_t own = import(&der);
	credentials->expires = gnutls_x509_crt_get_expiration_time(own);
	gnutls_x509_crt_deinit(own);
	credentials->asks_clients = files[CLIENT_CA].path;
	return !credentials->asks_clients ||
	       gnutls_certificate_set_x509_trust_mem(credentials->library, &authorities,
						     GNUTLS_X509_FMT_PEM) > 0 ||
	       FAIL(error, "%s has no certificate in PEM", files[CLIENT_CA].path);
}

static bool read_files(struct reading *reading, struct policy_source *files, struct arena *arena)
{
	const struct api_policy *policy = &reading->policy->api;
	const char *paths[FILES] = { policy->certificate_file,
				     policy->key_file ? policy->key_file : policy->certificate_file,
				     policy->client_ca_file };
	struct conf_files reader = { arena };

	if (!paths[CERTIFICATE]) {
		paths[CERTIFICATE] =
			arena_printf(arena, "%s/api-certificate.pem", reading->state_dir);
		paths[KEY] = arena_printf(arena, "%s/api-key.pem", reading->state_dir);
		if ((access(paths[CERTIFICATE], F_OK) || access(paths[KEY], F_OK)) &&
		    !certificate_make(paths[KEY], paths[CERTIFICATE], policy->listener.address,
				      &reading->failure))
			return false;
	}
	for (enum file file = 0; file < FILES; file++)
		if (paths[file] && !conf_files_read(&reader, paths[file], FILE_PLAIN, &files[file],
						    &reading->failure))
			return false;
	return true;
}

static void read_credentials(struct job *job)
{
	struct reading *reading = CONTAINER_OF(job, struct reading, job);
	struct policy_source files[FILES] = { 0 };
	uint64_t digest = 1;
	SCRATCH_ARENA(arena);

	if (!read_files(reading, files, &arena))
		return;
	for (enum file file = 0; file < FILES; file++)
		digest = hash_mix(
			digest +
			(files[file].path ? hash_bytes(files[file].bytes, files[file].length) : 0));
	if (digest == reading->digest)
		return;

	struct credentials *credentials = NEW(struct credentials);
	*credentials = (struct credentials){ 1, .digest = digest };
	gnutls_certificate_allocate_credentials(&credentials->library);
	credentials->library = allocated(credentials->library);
	if (take_files(credentials, files, &reading->failure))
		reading->found = credentials;
	else
		tls_release(credentials);
}

static struct reading new_reading(const struct manager *manager)
{
	return (struct reading){ .policy = policy_retain(manager->policy),
				 .state_dir = manager->options.state_dir,
				 .digest = in_force ? in_force->digest : 0 };
}

static void end_reading(struct tls *tls, struct reading *reading)
{
	if (reading->found && in_force)
		log_info("the API has new certificates");
	if (reading->found)
		put_in_force(reading->found);
	tls->failure = reading->failure;
	policy_release(reading->policy);
	reading->policy = NULL;
	if (!tls->manager->stopped)
		timer_start(&tls->timer, READING_PERIOD);
}

static void on_read(struct job *job)
{
	struct tls *tls = CONTAINER_OF(job, struct tls, reading.job);

	end_reading(tls, &tls->reading);
}

static void read_again(void *state)
{
	struct tls *tls = state;

	if (!in_force || !tls->manager->policy->api.listener.port || tls->reading.policy)
		return;
	tls->reading = new_reading(tls->manager);
	tls->reading.job = (struct job){ read_credentials, on_read };
	workers_submit(tls->manager->workers, &tls->reading.job);
}

static void policy_changed(void *state, UNUSED const struct policy *before)
{
	read_again(state);
}

static void add_status(void *state, json_t *status)
{
	const struct tls *tls = state;

	if (!in_force || !tls->manager->policy->api.listener.port)
		return;

	time_t left = in_force->expires - clock_wall(tls->manager->clock) / SECONDS;
	if (tls->failure.text[0])
		status_add_problem(status, LOG_LEVEL_WARNING, "api-certificate",
				   "the API keeps its earlier certificates, since %s",
				   tls->failure.text);
	if (left < (time_t)DAYS_OF_WARNING * DAY)
		status_add_problem(status, LOG_LEVEL_WARNING, "api-certificate",
				   "the API's certificate %s",
				   left < 0 ? "has expired" : "expires within two weeks");
}

static void init(void *state, struct manager *manager)
{
	timer_init(&((struct tls *)state)->timer, manager->clock, read_again, state);
}

static void stop(void *state)
{
	timer_stop(&((struct tls *)state)->timer);
}

static void destroy(UNUSED void *state)
{
	put_in_force(NULL);
}

static const struct feature feature = { .size = sizeof(struct tls),
					.init = init,
					.stop = stop,
					.destroy = destroy,
					.policy_changed = policy_changed,
					.status = add_status };

bool tls_prepare(struct daemon *daemon, struct error *error)
{
	if (in_force)
		return true;

	struct reading first = new_reading(daemon->manager);
	read_credentials(&first.job);
	end_reading(manager_feature_state(daemon->manager, &feature), &first);
	return in_force || FAIL(error, "%s", first.failure.text);
}

void daemon_attach_tls(struct daemon *daemon)
{
	manager_add_feature(daemon->manager, &feature);
}
