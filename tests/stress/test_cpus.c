/* Every command that takes a snapshot, on one with 1,024 CPUs of two types. */
#include "support/saved.h"
#include "support/snapshot.h"

static const char *machine;

static json_t *answer(const char *command)
{
	return output_of(shell("ulimit -n 64; tally %s --json --machine %s", command, machine), 0);
}

/* The odd CPUs of a range, whose list is longer than any short buffer. */
static const char *odd_cpus(int first, int last)
{
	const char *list = text_of("%d", first);
	for (int cpu = first + 2; cpu <= last; cpu += 2)
		list = text_of("%s,%d", list, cpu);
	return list;
}

static void check_answers(void)
{
	json_t *cpus = answer("cpus");
	assert_string_equal(text_at(cpus, "online"), "0-1023");
	assert_string_equal(text_at(cpus, "core_types.0.cpus"), "0-511");
	assert_string_equal(text_at(cpus, "core_types.1.cpus"), "512-1023");

	const char *spec = text_of("cycles@%s", odd_cpus(1, 1023));
	json_t *encoded = answer(text_of("encode %s", spec));
	assert_string_equal(text_at(encoded, "encodings.0.cpus"), odd_cpus(1, 511));
	assert_string_equal(text_at(encoded, "encodings.1.cpus"), odd_cpus(513, 1023));

	json_t *plan = answer(text_of("stat --plan -o - -e %s", spec));
	assert_string_equal(text_at(plan, "groups.1.cpus"), odd_cpus(513, 1023));
	assert_true(json_is_true(json_at(answer("metrics ipc"), "metrics.0.available")));
	assert_contains(json_string_value(json_at(answer("list cycles"), "events.0.cpus")), "1023");
	assert_refused(shell("tally encode --machine %s cycles@1024", machine), "CPU 1024",
		       "not there");
}

TEST(a_snapshot_of_1024_cpus_and_its_copy)
{
	machine = snapshot_x86(
		(struct x86_model){"GenuineIntel", 6, 0x97, .cpus = 1024, .atom_cpus = 512});
	check_answers();
	const char *copy = scratch_folder();
	answer(text_of("cpus --save %s", copy));
	machine = copy;
	check_answers();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_snapshot_of_1024_cpus_and_its_copy),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
