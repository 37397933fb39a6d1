/* A cloud on a rig: hosts h0 to h7, the manager on h0, and a client with a token for each role. */
#pragma once

#include "manager/api/api.h"
#include "tests/policy/cluster.h"

#define KEYS "keys: {m-key-file: m.key, sm-key-file: sm.key, sa-key-file: sa.key}\n"
#define STORAGE "partitions: [{name: storage, pkey: 0x50, full: [h7]}]\n"
#define PKEYS "/ufmRest/resources/pkeys"
#define REMOVE "/ufmRest/actions/remove_guids_from_pkey"
#define WITH_ALL "?guids_data=true&qos_conf=true"

enum { M_KEY = 0x5ec2e71, SM_KEY = 0x5ec2e72, SA_KEY = 0x5ec2e73 };

struct cloud {
	struct rig *rig;
	struct rig_manager *address; /* that the client turns to */
	char authorization[128];
	const char *certificate;
	const char *tokens[CALLER_ADMIN - CALLER_READ + 1];

	bool waits;
	struct api_answer answer; /* the last */
};

/* The key files exist, and the default partition is as the configuration leaves it. */
struct cloud *cloud_create(const char *yaml);
/* With keys, a limited default partition, and the role `tenants`. */
struct cloud *cloud_up(const char *more_yaml);
struct rig_manager *cloud_add_standby(struct cloud *cloud, const char *yaml);
void cloud_destroy(struct cloud *cloud);
void cloud_be(struct cloud *cloud, enum caller role);

/* In the body, ' stands for ". In it and in the path, <h3> stands for that port's GUID. */
void cloud_send(struct cloud *cloud, const char *method, const char *path, const char *body);
/* The same, and waits for the code. */
unsigned cloud_ask(struct cloud *cloud, const char *method, const char *path, const char *body);
/* With the same stand-ins. Valid until the next call. */
const char *cloud_text(const struct cloud *cloud, const char *text);

/* The answer has this code, and this text in it. */
#define EXPECT(cloud, method, path, sent, expected_code, part)                                \
	do {                                                                                  \
		unsigned code_ = cloud_ask(cloud, method, path, sent);                        \
		REQUIRE(code_ == (expected_code), "got %u: %s", code_, (cloud)->answer.body); \
		REQUIRE_CONTAINS((cloud)->answer.body, cloud_text(cloud, part));              \
	} while (0)
/* It is 200, with this very text. */
#define EXPECT_ALL(cloud, method, path, sent, whole)                              \
	do {                                                                      \
		EXPECT(cloud, method, path, sent, 200, whole);                    \
		ck_assert_str_eq((cloud)->answer.body, cloud_text(cloud, whole)); \
	} while (0)
#define CHANGE(cloud, method, path, sent) EXPECT_ALL(cloud, method, path, sent, "{}")
