#include "support/test.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t find(struct tally_process_query query, pid_t wanted)
{
	pid_t *pids;
	size_t count, hits = 0;
	query.size = sizeof(query);
	assert_ok(tally_process_find(&query, &pids, &count));
	for (size_t i = 0; i < count; i++)
		hits += pids[i] == wanted;
	free(pids);
	assert_int_equal(hits, wanted > 0);
	return count;
}

TEST(processes_are_found_by_id_name_and_descent)
{
	int ready[2], hold[2];
	assert_int_equal(pipe(ready) | pipe(hold), 0);
	const char *name = text_of("up-%d", getpid());
	char byte = 0;
	pid_t child = fork();
	if (!child) {
		close(hold[1]);
		if (fork()) {
			prctl(PR_SET_NAME, name);
			_exit(write(ready[1], &byte, 1) != 1 || wait(NULL) < 0);
		}
		_exit((int)read(hold[0], &byte, 1));
	}
	assert_int_equal(read(ready[0], &byte, 1), 1);
	const char *pattern = text_of("^%s$", name);
	assert_int_equal(find((struct tally_process_query){.pid = child}, child), 1);
	assert_int_equal(find((struct tally_process_query){.pattern = pattern}, child), 1);
	struct tally_process_query family = {.pattern = pattern, .descendants = true};
	assert_int_equal(find(family, child), 2);
	close(hold[1]);
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_int_equal(find(family, 0), 0);
}

TEST(a_bad_pattern_is_named)
{
	pid_t *pids;
	size_t count;
	struct tally_process_query query = {.size = sizeof(query), .pattern = "a("};
	assert_error(tally_process_find(&query, &pids, &count), TALLY_ERROR_SYNTAX, "'a('");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(processes_are_found_by_id_name_and_descent),
		cmocka_unit_test(a_bad_pattern_is_named),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
