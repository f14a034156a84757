/*
 * Each allocation and each kernel call of a whole job fails in turn. The job ends with an error or
 * a true result, and leaves no descriptor, mapping or child. Under ASan it leaks no memory either.
 */
#include "base/error.h"
#include "base/util.h"
#include "fake/faults.h"
#include "support/counting.h"
#include "support/snapshot.h"

#include <sys/wait.h>
#include <tally/profile.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define RELEASED(type, release)                 \
	static void release##_at(type **object) \
	{                                       \
		release(*object);               \
	}
#define OWNED(kind) TL_CLEANUP(tally_##kind##_free_at) struct tally_##kind *

RELEASED(struct tally_machine, tally_machine_free)
RELEASED(struct tally_catalog, tally_catalog_free)
RELEASED(struct tally_events, tally_events_free)
RELEASED(struct tally_metrics, tally_metrics_free)
RELEASED(struct tally_plan, tally_plan_free)
RELEASED(struct tally_meter, tally_meter_free)
RELEASED(struct tally_command, tally_command_free)
RELEASED(struct tally_sampler, tally_sampler_free)
RELEASED(struct tally_log_writer, tally_log_writer_free)
RELEASED(struct tally_recorder, tally_recorder_free)
RELEASED(struct tally_log, tally_log_free)
RELEASED(struct tally_profile, tally_profile_free)
/* NOLINTEND(bugprone-macro-parentheses) */

static const char *path;
static bool is_untrue;

static void fail_everywhere(struct tally_error *(*job)(void))
{
	assert_ok(job());
	size_t descriptors = open_descriptors();
	long mappings = live_mappings(), calls = 0;
	for (bool failed = true; failed; calls++) {
		is_untrue = false;
		fail_after(calls);
		struct tally_error *error = job();
		failed = stop_failing();
		const char *outcome = text_of("%s", error ? error->message : "no error");
		tally_error_free(error);
		if (is_untrue || (error && !failed) || open_descriptors() != descriptors ||
		    live_mappings() != mappings || waitpid(-1, NULL, WNOHANG) >= 0)
			FAIL("after call %ld failed (%s): %s result, %zu of %zu descriptors, %ld "
			     "of %ld mappings",
			     calls, outcome, is_untrue ? "untrue" : "true", open_descriptors(),
			     descriptors, live_mappings(), mappings);
	}
	print_message("%ld calls failed in turn\n", calls - 1);
	assert_true(calls > 20);
}

static struct tally_error *plan_metrics(void)
{
	OWNED(machine) machine = NULL;
	OWNED(catalog) catalog = NULL;
	OWNED(events) events = NULL;
	OWNED(metrics) metrics = NULL;
	OWNED(plan) plan = NULL;
	TL_TRY(tally_machine_open(path, &machine));
	TL_TRY(tally_catalog_open(machine, NULL, &catalog));
	TL_TRY(tally_events_new(catalog, &events));
	TL_TRY(tally_events_add(events, "{cycles,instructions}:u,cpu_atom/event=0xc2/@8-9,msr/tsc/",
				NULL));
	TL_TRY(tally_metrics_new(events, &metrics));
	TL_TRY(tally_metrics_add(metrics, "ipc", NULL));
	TL_TRY(tally_metrics_add_implied(metrics));
	return tally_plan_new(events, NULL, &plan);
}

TEST(planning)
{
	path = snapshot_alder_lake();
	fail_everywhere(plan_metrics);
}

static struct tally_error *count_command(void)
{
	OWNED(events) events = NULL;
	OWNED(meter) meter = NULL;
	OWNED(command) command = NULL;
	struct tally_meter_options options = {sizeof(options), .per_thread = true};
	TL_TRY(tally_events_new(NULL, &events));
	TL_TRY(tally_events_add(events, "{page-faults,task-clock}", NULL));
	TL_TRY(tally_meter_new(events, &options, &meter));
	TL_TRY(tally_command_new((char *[]){(char[]){"/bin/true"}, NULL}, NULL, &command));
	pid_t pid = tally_command_pid(command);
	struct tally_target target = {
		sizeof(target),       TALLY_TARGET_PROCESSES, TALLY_FOLLOW_ALL, &pid, 1,
		.start_at_exec = true};
	const struct tally_exit *exit;
	const struct tally_part *part;
	struct tally_reading reading;
	TL_TRY(tally_meter_attach(meter, &target));
	TL_TRY(tally_command_run(command));
	TL_TRY(tally_command_wait(command, true, &exit));
	TL_TRY(tally_meter_detach(meter));
	TL_TRY(tally_meter_read(meter, &reading, 1));
	is_untrue = reading.status != TALLY_EXACT || reading.value < 20;
	return tally_meter_part(meter, TALLY_PER_THREAD, 0, &part);
}

TEST(counting_a_command)
{
	fail_everywhere(count_command);
}

static struct tally_error *count_sets(void)
{
	OWNED(events) events = NULL;
	OWNED(meter) meter = NULL;
	struct tally_reading readings[2];
	TL_TRY(tally_events_new(NULL, &events));
	TL_TRY(tally_meter_new(events, NULL, &meter));
	for (struct tally_event_options options = {sizeof(options), 0, 1}; options.set < 3;
	     options.set++) {
		TL_TRY(tally_events_add(events, "page-faults", &options));
		TL_TRY(tally_set_configure(
			meter, options.set,
			&(struct tally_set_options){sizeof(struct tally_set_options),
						    .manual = true}));
	}
	TL_TRY(tally_meter_attach(meter, NULL));
	TL_TRY(tally_meter_start(meter));
	TL_TRY(tally_set_select(meter, 2));
	touch_pages(100);
	TL_TRY(tally_meter_lap(meter, readings, 2));
	is_untrue = readings[1].raw < 100;
	return tally_meter_stop(meter);
}

TEST(rotating_sets)
{
	fail_everywhere(count_sets);
}

static struct tally_error *record_self(void)
{
	OWNED(events) events = NULL;
	OWNED(sampler) sampler = NULL;
	OWNED(log_writer) writer = NULL;
	OWNED(recorder) recorder = NULL;
	struct tally_sampler_options options = {
		sizeof(options), .period = 10, .fields = TALLY_WITH_USER_STACK,
		.tracking = TALLY_RECORDER_TRACKING, .ring_bytes = 1 << 19};
	struct tally_target target = {.size = sizeof(target)};
	TL_TRY(tally_events_new(NULL, &events));
	TL_TRY(tally_events_add(events, "page-faults:u", NULL));
	TL_TRY(tally_sampler_new(events, &options, &sampler));
	TL_TRY(tally_meter_attach(tally_sampler_meter(sampler), &target));
	TL_TRY(tally_log_writer_open(path, NULL, &writer));
	TL_TRY(tally_recorder_new(writer, &recorder));
	TL_TRY(tally_recorder_add(recorder, sampler, &target, NULL));
	TL_TRY(tally_recorder_resume(recorder));
	touch_pages(100);
	TL_TRY(tally_recorder_finish(recorder));
	is_untrue =
		tally_recorder_totals(recorder)->samples + tally_recorder_totals(recorder)->lost <
		10;
	return NULL;
}

TEST(recording)
{
	path = text_of("%s/log", scratch_folder());
	fail_everywhere(record_self);
}

static struct tally_error *read_profile(void)
{
	OWNED(log) log = NULL;
	OWNED(profile) profile = NULL;
	const struct tally_profile_weight *weights;
	const char *const *notes;
	size_t count;
	TL_TRY(tally_log_open(path, NULL, &log));
	TL_TRY(tally_profile_new(NULL, &profile));
	TL_TRY(tally_profile_read(profile, log, SIZE_MAX));
	TL_TRY(tally_profile_end_log(profile));
	TL_TRY(tally_profile_weights(profile, &weights, &count));
	is_untrue = tally_profile_info(profile)->samples < 10;
	for (uint32_t place = 0, function; tally_profile_place(profile, place); place++)
		TL_TRY(tally_profile_function_at(profile, place, &function));
	return tally_profile_notes(profile, &notes, &count);
}

TEST(reading_a_profile)
{
	path = text_of("%s/log", scratch_folder());
	assert_ok(record_self());
	fail_everywhere(read_profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(planning),          cmocka_unit_test(counting_a_command),
		cmocka_unit_test(rotating_sets),     cmocka_unit_test(recording),
		cmocka_unit_test(reading_a_profile),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
