#include "manager/features.h"

#include "manager/administration/administration.h"
#include "manager/api/api.h"
#include "manager/api/tokens.h"
#include "manager/commands/report_job.h"
#include "manager/configuration/configuration.h"
#include "manager/configuration/keys.h"
#include "manager/health/hardware.h"
#include "manager/health/health.h"
#include "manager/health/inventory.h"
#include "manager/health/problems.h"
#include "manager/health/reports.h"
#include "manager/jobs/jobs.h"
#include "manager/maintenance/capacity.h"
#include "manager/maintenance/damping.h"
#include "manager/maintenance/freeze.h"
#include "manager/maintenance/maintenance.h"
#include "manager/mastership/meeting.h"
#include "manager/partitions/isolation.h"
#include "manager/partitions/partitions.h"
#include "manager/traffic/congestion.h"

const struct feature *const manager_features[] = {
	&changes_feature,      &reports_feature,
	&lids_feature,	       &configuration_feature,
	&partitions_feature,   &held_tables_feature,
	&moves_feature,	       &isolation_feature,
	&keys_feature,	       &mastership_feature,
	&meeting_feature,      &replication_feature,
	&sa_feature,	       &multicast_feature,
	&congestion_feature,   &damping_feature,
	&freeze_feature,       &drains_feature,
	&capacity_feature,     &ports_feature,
	&replacements_feature, &health_feature,
	&hardware_feature,     &inventory_feature,
	&problems_feature,     &unfit_feature,
	&jobs_feature,	       &tokens_feature,
	&api_feature,	       NULL,
};
