#include "daemon/certificate.h"

#include "base/directory.h"

#include <arpa/inet.h>
#include <errno.h>
#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { DAY = 24 * 60 * 60, LIFETIME = 3650 * DAY };

static int add_name(gnutls_x509_crt_t certificate, const char *name)
{
	struct in6_addr address;
	unsigned length = inet_pton(AF_INET, name, &address)	? sizeof(struct in_addr)
			  : inet_pton(AF_INET6, name, &address) ? sizeof(address)
								: 0;

	return length ? gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS,
							     &address, length, GNUTLS_FSAN_APPEND)
		      : gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_DNSNAME, name,
							     strlen(name), GNUTLS_FSAN_APPEND);
}

/* Returns whether a step has failed, and keeps why. */
static bool fails(int *status, int result)
{
	return (*status = result) < 0;
}

/* Some clients refuse an authority's certificate as a server's, so it is none. */
static int fill_in(gnutls_x509_crt_t certificate, gnutls_x509_privkey_t key, const char *address)
{
	char host[HOST_NAME_MAX + 1] = "localhost";
	uint8_t serial[16] = { 1 };
	int status;

	gethostname(host, sizeof(host) - 1);
	(void)(fails(&status, gnutls_x509_privkey_generate(
				      key, GNUTLS_PK_ECDSA,
				      GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0)) ||
	       fails(&status, gnutls_rnd(GNUTLS_RND_NONCE, serial + 1, sizeof(serial) - 1)) ||
	       fails(&status, gnutls_x509_crt_set_version(certificate, 3)) ||
	       fails(&status, gnutls_x509_crt_set_serial(certificate, serial, sizeof(serial))) ||
	       fails(&status, gnutls_x509_crt_set_key(certificate, key)) ||
	       fails(&status,
		     gnutls_x509_crt_set_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0,
						   host, strlen(host))) ||
	       fails(&status, gnutls_x509_crt_set_activation_time(certificate, time(NULL) - DAY)) ||
	       fails(&status,
		     gnutls_x509_crt_set_expiration_time(certificate, time(NULL) + LIFETIME)) ||
	       fails(&status, gnutls_x509_crt_set_basic_constraints(certificate, false, -1)) ||
	       fails(&status, gnutls_x509_crt_set_key_purpose_oid(
				      certificate, GNUTLS_KP_TLS_WWW_SERVER, false)) ||
	       fails(&status, add_name(certificate, host)) ||
	       fails(&status, add_name(certificate, "localhost")) ||
	       fails(&status, add_name(certificate, "127.0.0.1")) ||
	       fails(&status, add_name(certificate, "::1")) ||
	       fails(&status, add_name(certificate, address)) ||
	       fails(&status,
		     gnutls_x509_crt_sign2(certificate, certificate, key, GNUTLS_DIG_SHA256, 0)));
	return status;
}

static bool save(const char *path, const gnutls_datum_t *pem, struct error *error)
{
	SCRATCH_ARENA(arena);
	const char *draft =
		write_beside(path, arena_printf(&arena, "%.*s", (int)pem->size, pem->data), &arena);

	if (draft && !rename(draft, path) && sync_folder_of(path))
		return true;
	error_set(error, "cannot write %s: %s", path, strerror(errno));
	if (draft)
		unlink(draft);
	return false;
}

/* The certificate comes last, so that there is never one without its key. */
bool certificate_make(const char *key_path, const char *certificate_path, const char *address,
		      struct error *error)
{
	gnutls_x509_privkey_t key = NULL;
	gnutls_x509_crt_t certificate = NULL;
	gnutls_datum_t key_pem = { 0 }, certificate_pem = { 0 };
	int status;
	bool made = fails(&status, gnutls_x509_privkey_init(&key)) ||
				    fails(&status, gnutls_x509_crt_init(&certificate)) ||
				    fails(&status, fill_in(certificate, key, address)) ||
				    fails(&status, gnutls_x509_privkey_export2(
							   key, GNUTLS_X509_FMT_PEM, &key_pem)) ||
				    fails(&status,
					  gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM,
								  &certificate_pem))
			    ? FAIL(error, "cannot make a certificate: %s", gnutls_strerror(status))
			    : save(key_path, &key_pem, error) &&
				      save(certificate_path, &certificate_pem, error);

	gnutls_free(key_pem.data);
	gnutls_free(certificate_pem.data);
	gnutls_x509_crt_deinit(certificate);
	gnutls_x509_privkey_deinit(key);
	return made;
}
