/* bench-log FILE reads a log in the order of time, and counts its samples and frames. */
#include <inttypes.h>
#include <stdio.h>
#include <tally/log.h>

int main(int argc, char **argv)
{
	struct tally_log_options options = {sizeof(options), .ordered = true};
	struct tally_log *log;
	const struct tally_log_record *record;
	uint64_t frames = 0;
	struct tally_error *error =
		tally_log_open(argc > 1 ? argv[1] : "perf.data", &options, &log);
	while (!error && !(error = tally_log_next(log, &record)) && record)
		if (record->kind == TALLY_LOG_SAMPLE)
			frames += record->sample.chain_length;
	if (error)
		return fprintf(stderr, "%s\n", error->message) != 0;
	printf("%" PRIu64 " samples, %" PRIu64 " frames\n", tally_log_info(log)->samples, frames);
	tally_log_free(log);
	return 0;
}
