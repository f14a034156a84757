#include "fake/jobs.h"

#include "fake/faults.h"

#include <stdio.h>
#include <sys/wait.h>

static struct {
	char result[1 << 16], notes[1 << 14];
} said, truth;
static bool has_excuse;

void say(const char *format, ...)
{
	size_t used = strlen(said.result);
	va_list args;
	va_start(args, format);
	int length = vsnprintf(said.result + used, sizeof(said.result) - used, format, args);
	va_end(args);
	assert_true(used + (size_t)length < sizeof(said.result));
}

void say_note(const char *note)
{
	size_t used = strlen(said.notes);
	snprintf(said.notes + used, sizeof(said.notes) - used, "%s\n", note);
	has_excuse |= !strstr(truth.notes, note);
}

void unfailing(void (*check)(void))
{
	long calls = pause_failing();
	check();
	resume_failing(calls);
}

static struct tally_error *run(struct tally_error *(*job)(void))
{
	*said.result = *said.notes = '\0';
	has_excuse = false;
	return job();
}

static void assert_true_result(long call)
{
	size_t same = 0;
	while (said.result[same] && said.result[same] == truth.result[same])
		same++;
	size_t from = same > 60 ? same - 60 : 0;
	if (said.result[same] != truth.result[same] && !has_excuse)
		FAIL("call %ld (%s) failed, and the job said\n%.160s\nin place of\n%.160s", call,
		     failed_call(), said.result + from, truth.result + from);
}

void fail_everywhere(struct tally_error *(*job)(void))
{
	assert_ok(run(job));
	truth = said;
	size_t descriptors = open_descriptors();
	long mappings = live_mappings(), calls = 0;
	for (bool failed = true; failed; calls++) {
		fail_after(calls);
		struct tally_error *error = run(job);
		failed = stop_failing();
		if (!error)
			assert_true_result(calls);
		if ((error && !failed) || open_descriptors() != descriptors ||
		    live_mappings() != mappings || waitpid(-1, NULL, WNOHANG) >= 0)
			FAIL("after call %ld (%s) failed (%s): %zu of %zu descriptors, %ld of %ld "
			     "mappings",
			     calls, failed_call(), error ? error->message : "no error",
			     open_descriptors(), descriptors, live_mappings(), mappings);
		tally_error_free(error);
	}
	print_message("%ld calls failed in turn\n", calls - 1);
	assert_true(calls > 20);
}
