/* A program that runs alone writes its regions itself, in the form of `tally stat --json`. */
#include "base/text.h"
#include "base/util.h"
#include "region/process.h"
#include "region/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <tally/origin.h>

static void put_text(FILE *out, const char *key, const char *text)
{
	fprintf(out, "%s\"", key);
	for (size_t length; *text; text += length) {
		length = tl_utf8_length(text);
		if (!length) {
			fputs("\\ufffd", out);
			length = 1;
		} else if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\') {
			fprintf(out, "\\u%04x", (unsigned)*text);
		} else {
			fwrite(text, 1, length, out);
		}
	}
	fputc('"', out);
}

static void put_real(FILE *out, const char *key, double value)
{
	fprintf(out, isfinite(value) ? ", \"%s\": %.17g" : ", \"%s\": null", key, value);
}

static void put_spread(FILE *out, const char *key, const struct tally_spread *spread, double scale)
{
	if (!spread || !spread->calls)
		return;
	fprintf(out, ", \"%s\": {\"runs\": %" PRIu64, key, spread->calls);
	put_real(out, "mean", spread->mean * scale);
	put_real(out, "stddev", spread->calls > 1 ? spread->stddev * scale : NAN);
	put_real(out, "min", spread->least * scale);
	put_real(out, "max", spread->most * scale);
	fputc('}', out);
}

static void put_counts(FILE *out, const struct tally_region *region)
{
	fprintf(out, "\"elapsed_ns\": %" PRIu64 ", \"counts\": [", region->elapsed_ns);
	for (size_t i = 0; i < tl_process.event_count; i++) {
		const struct tally_event *event = tally_events_get(tl_process.events, i);
		const struct tally_reading *reading = &region->readings[i];
		bool counted = reading->status <= TALLY_RAW;
		put_text(out, i ? ", {\"event\": " : "{\"event\": ", event->spec);
		put_text(out, ", \"name\": ", event->name);
		put_text(out, ", \"status\": ", tally_status_name(reading->status));
		put_real(out, "value", counted ? (double)reading->value * event->scale : NAN);
		put_real(out, "raw", counted ? (double)reading->raw : NAN);
		put_real(out, "scale", event->scale);
		put_text(out,
			 ", \"low\": null, \"high\": null, \"parts\": [], \"unit\": ", event->unit);
		fprintf(out, reading->modes ? ", \"modes\": \"%s%s%s\"" : ", \"modes\": null%s%s%s",
			reading->modes & TALLY_MODE_USER ? "u" : "",
			reading->modes & TALLY_MODE_KERNEL ? "k" : "",
			reading->modes & TALLY_MODE_HYPERVISOR ? "h" : "");
		fprintf(out, ", \"enabled_ns\": %" PRIu64 ", \"running_ns\": %" PRIu64,
			reading->enabled_ns, reading->running_ns);
		put_spread(out, "per_call", region->spreads ? &region->spreads[i] : NULL,
			   event->scale);
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_metrics(FILE *out, const struct tally_region *region, bool with_recipes)
{
	fputs(", \"metrics\": [", out);
	const struct tally_metric *metric;
	for (size_t i = 0;
	     tl_process.metrics && (metric = tally_metrics_get(tl_process.metrics, i)); i++) {
		struct tally_metric_result result = tally_metrics_evaluate(
			tl_process.metrics, i, region->readings, region->elapsed_ns);
		put_text(out, i ? ", {\"name\": " : "{\"name\": ", metric->name);
		put_text(out, ", \"status\": ", tally_status_name(result.status));
		put_real(out, "value", result.value);
		put_text(out, ", \"unit\": ", metric->unit);
		put_real(out, "beside",
			 metric->beside == TALLY_NONE ? NAN : (double)metric->beside);
		TL_AUTO_FREE char *recipe = NULL;
		if (with_recipes)
			tally_error_free(tally_metrics_recipe(tl_process.metrics, i, &recipe));
		if (recipe)
			put_text(out, ", \"recipe\": ", recipe);
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_regions(FILE *out, const struct tl_summary *summary)
{
	fputs(", \"regions\": [", out);
	for (size_t i = 0; i < summary->order_count; i++) {
		const struct tally_region *region = summary->order[i];
		bool last = i + 1 == summary->order_count || !summary->order[i + 1]->tid;
		if (region->tid)
			fprintf(out, "%s{\"tid\": %d", summary->order[i - 1]->tid ? ", " : "",
				region->tid);
		else
			put_text(out, i ? ", {\"name\": " : "{\"name\": ", region->path);
		fprintf(out, ", \"calls\": %" PRIu64 ", ", region->calls);
		put_counts(out, region);
		put_metrics(out, region, false);
		put_spread(out, "elapsed_per_call", &region->elapsed, 1);
		fputs(region->tid ? "}" : ", \"per_thread\": [", out);
		fputs(last ? "]}" : "", out);
	}
	fputc(']', out);
}

static void put_origin(FILE *out)
{
	struct tally_origin origin = tally_origin_here();
	put_text(out, ", \"command\": [", program_invocation_name);
	put_text(out, "], \"host\": ", origin.host);
	if (origin.job)
		put_text(out, ", \"job\": ", origin.job);
	put_real(out, "rank", origin.rank < 0 ? NAN : (double)origin.rank);
	put_real(out, "ranks", origin.ranks < 0 ? NAN : (double)origin.ranks);
	put_real(out, "pid", (double)origin.pid);
}

static void put_document(FILE *out, const struct tl_summary *summary)
{
	struct tally_reading sums[TL_MAX_REGION_EVENTS] = {0};
	struct tally_region all = {.readings = sums};
	for (size_t i = 0; i < summary->order_count; i++) {
		const struct tally_region *region = summary->order[i];
		if (region->depth || region->tid)
			continue;
		all.elapsed_ns += region->elapsed_ns;
		for (size_t event = 0; event < summary->event_count; event++)
			tally_reading_add(&sums[event], &region->readings[event]);
	}
	for (size_t event = 0; !summary->order_count && event < summary->event_count; event++)
		sums[event].status = TALLY_NOT_COUNTED;
	fputs("{\"format\": 1, ", out);
	put_counts(out, &all);
	put_metrics(out, &all, true);
	put_regions(out, summary);
	if (tl_summary_cost(summary)) {
		fputs(", \"marker_cost\": {", out);
		put_counts(out, tl_summary_cost(summary));
		fputc('}', out);
	}
	put_origin(out);
	fputs(", \"totals_of\": \"regions\"", out);
	fputs(", \"runs\": 1, \"exit_status\": null, \"notes\": [\"the totals are those of the "
	      "outermost regions\"",
	      out);
	for (size_t i = 0; i < summary->notes.count; i++)
		put_text(out, ", ", summary->notes.texts[i]);
	fputs("]}\n", out);
}

/* Without O_NONBLOCK, a FIFO whose reader has gone would hold the program for ever. */
static struct tally_error *write_document(const struct tl_summary *summary)
{
	int fd = open(tl_process.output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK,
		      0666);
	FILE *out = fd >= 0 && fcntl(fd, F_SETFL, 0) == 0 ? fdopen(fd, "w") : NULL;
	if (!out) {
		int errnum = errno;
		tl_close_at(&fd);
		return tl_system_error(errnum, "cannot write to %s", tl_process.output);
	}
	put_document(out, summary);
	return ferror(out) | fclose(out)
		       ? tl_system_error(errno, "cannot write to %s", tl_process.output)
		       : NULL;
}

struct tally_error *tl_process_save(void)
{
	TL_CLEANUP(tl_summary_clear)
	struct tl_summary summary = {.event_count = tl_process.event_count};
	TL_TRY(tl_summary_add(&summary, tl_process.ledger));
	TL_TRY(tl_summary_finish(&summary));
	locale_t neutral = newlocale(LC_ALL_MASK, "C", NULL);
	locale_t theirs = uselocale(neutral);
	struct tally_error *error = write_document(&summary);
	uselocale(theirs);
	if (neutral)
		freelocale(neutral);
	return error;
}
