#include "report/page.h"

#include "base/alloc.h"

static const unsigned char body[] = {
#include "report/web/body.inc"
};
static const unsigned char style[] = {
#include "report/web/style.inc"
};
static const unsigned char libraries[] = {
#include "report/web/libraries.inc"
};
static const unsigned char script[] = {
#include "report/web/script.inc"
};

#define HEAD                                                                         \
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"            \
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n" \
	"<link rel=\"icon\" href=\"data:,\">\n<title>ibfm</title>\n"

char *page_file(const char *path, const char **content_type)
{
	if (!strcmp(path, "/")) {
		*content_type = "text/html; charset=utf-8";
		return xasprintf(HEAD "<link rel=\"stylesheet\" href=\"page/style.css\">\n%s"
				      "<script src=\"page/libraries.js\"></script>\n"
				      "<script src=\"page/script.js\"></script>\n",
				 body);
	}
	if (!strcmp(path, "/page/style.css")) {
		*content_type = "text/css; charset=utf-8";
		return xstrdup((const char *)style);
	}
	*content_type = "text/javascript; charset=utf-8";
	if (!strcmp(path, "/page/libraries.js"))
		return xstrdup((const char *)libraries);
	return strcmp(path, "/page/script.js") ? NULL : xstrdup((const char *)script);
}

void page_write_standalone(struct subnet *subnet, const char *title, FILE *out)
{
	struct health_policy defaults = health_policy_defaults();
	struct survey *survey = survey_create(subnet, &defaults.limits);
	struct census *census = census_take(NULL, subnet, 0, &(struct census_rules){ 0 });
	json_auto_t *map = report_map(survey, census, NULL);

	json_object_set_new(map, "title", json_text(title));

	SCRATCH char *text = allocated(json_dumps(map, JSON_COMPACT));
	fprintf(out, HEAD "<style>\n%s</style>\n%s<script type=\"application/json\" id=\"data\">",
		style, body);
	/* Nothing else can end the element, or open a comment in it. */
	for (const char *at = text; *at; at++)
		if (*at == '<')
			fputs("\\u003c", out);
		else
			fputc(*at, out);
	fprintf(out, "</script>\n<script>\n%s</script>\n<script>\n%s</script>\n", libraries,
		script);
	census_release(census);
	survey_destroy(survey);
}
