/* The formats that the library writes. Their notes go to standard error. */
#include "common/fail.h"
#include "profile/report/report.h"

#include <unistd.h>

void check_export_target(const struct report_request *request, FILE *out)
{
	if (request->export != TALLY_EXPORT_FOLDED && request->export != TALLY_EXPORT_CALLGRIND &&
	    isatty(fileno(out)))
		fail_with_fix("name a file with -o", "this format is not for a terminal");
}

void export_report(struct tally_profile *profile, const struct report_request *request, FILE *out)
{
	bool gprof = request->export >= TALLY_EXPORT_GPROF;
	enum naming inlined = request->export == TALLY_EXPORT_FOLDED ? NAME_INLINED : NAME_LINES;
	if (!request->load.filtered && !gprof)
		name_places(profile, request->query.inlined ? inlined : NAME_FUNCTIONS);
	struct tally_export_options options = {
		.size = sizeof(options),
		.inlined = request->query.inlined,
		.no_source = request->no_source,
		.note = print_report_note,
		.context = stderr,
	};
	check(tally_profile_export(profile, request->export, &options, out));
	take_report_notes(profile, request, print_report_note, stderr);
}
