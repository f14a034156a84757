/* Ranks of real launchers, from the names of their files to the merged result. */
#include "support/metrics.h"
#include "support/saved.h"

#define NO_RANK "env -u OMPI_COMM_WORLD_RANK -u PMI_RANK -u PMIX_RANK -u SLURM_PROCID "

#define MPIRUN LOCAL_MPIRUN " -n 4 "

static void need_open_mpi(void)
{
	if (shell("mpirun --version | grep -q 'Open MPI'").status)
		SKIP_BECAUSE("Open MPI is not installed");
}

TEST(an_output_name_takes_host_rank_and_pid)
{
	const char *const launchers[] = {"OMPI_COMM_WORLD_RANK=7 SLURM_PROCID=0", "PMIX_RANK=7",
					 "PMI_RANK=7 SLURM_PROCID=0", "SLURM_PROCID=7"};
	for (size_t i = 0; i < sizeof(launchers) / sizeof(*launchers); i++) {
		json_t *result = output_of(shell(NO_RANK "%s tally stat --json -e faults -o "
							 "%%h.%%r.%%p.%%%%r.5%% true & wait\n"
							 "cat \"$(uname -n).7.$!.%%r.5%%\"",
						 launchers[i]),
					   0);
		assert_int_equal(number_at(result, "rank"), 7);
		assert_string_equal(text_of("%s\n", text_at(result, "host")),
				    shell("uname -n").out);
	}
}

TEST(a_name_that_cannot_be_expanded_runs_nothing)
{
	assert_refused(shell(NO_RANK "tally stat -o %%r.json echo ran"), "needs a rank", "mpirun");
	assert_refused(shell(NO_RANK "tally record -o %%r.data echo ran"), "needs a rank",
		       "mpirun");
	assert_refused(shell("tally stat -o %%R.json echo ran"), "%R", "%r for the rank");
}

TEST(open_mpi_ranks_add_up_and_the_heavy_one_stands_out)
{
	need_open_mpi();
	json_t *sum = output_of(
		shell(MPIRUN
		      "tally stat --json -e faults -o out.%%h.%%r.json sh -c "
		      "'exec work pages=$((OMPI_COMM_WORLD_RANK == 2 ? 20000 : 1000))' >&2 &&"
		      "tally merge --json out.*.json"),
		0);
	assert_int_equal(json_array_size(json_at(sum, "sources")), 4);
	assert_string_equal(text_at(sum, "command.1"), "-c");
	assert_in_range(exact_value(sum, 0), 23000, SANITIZED ? 60000 : 23000 + 4 * START_FAULTS);
	assert_int_equal(json_array_size(json_at(sum, "counts.0.across.outliers")), 1);
	assert_int_equal(number_at(sum, "counts.0.across.outliers.0.rank"), 2);
}

TEST(a_file_of_an_earlier_job_is_refused)
{
	need_open_mpi();
	assert_refused(shell("for job in old new; do " MPIRUN
			     "tally stat --json -e faults -o $job.%%r.json true >&2; done\n"
			     "tally merge new.[012].json old.3.json"),
		       "old.3.json", "another job");
}

TEST(regions_of_real_runs_add_up)
{
	json_t *sum = output_of(shell("for i in 1 2 3; do tally stat --json -e faults -o $i.json "
				      "example-regions; done; tally merge --json ."),
				0);
	assert_string_equal(text_at(sum, "regions.1.name"), "solve/step");
	assert_int_equal(number_at(sum, "regions.1.calls"), 30);
	assert_int_equal(number_at(sum, "regions.1.counts.0.across.spread.runs"), 3);
}

TEST(merged_results_can_be_compared)
{
	json_t *comparison =
		output_of(shell("for pages in 1000 2000; do for rank in 0 1; do\n"
				"PMI_RANK=$rank tally stat --json -r 3 -e faults -o $rank.json "
				"work pages=$pages\n"
				"done; tally merge --json -o $pages.json 0.json 1.json; done\n"
				"tally compare --json 1000.json 2000.json"),
			  0);
	json_t *before = measure_in(comparison, 0, "faults"),
	       *after = measure_in(comparison, 1, "faults");
	assert_near(number_at(after, "value") - number_at(before, "value"), 2000, FEW_FAULTS);
	assert_string_equal(text_at(after, "change.verdict"), "higher");
}

#define RECORD "tally record -q -e faults -c 1 --call-graph none -m 4M -o %%r.data "

TEST(profiles_add_up_by_function)
{
	json_t *sum = output_of(shell("for rank in 0 1 2 3; do PMI_RANK=$rank " RECORD
				      "work pages=$((rank == 1 ? 9000 : 2000)); done\n"
				      "tally merge --json ."),
				0);
	assert_string_equal(text_at(sum, "functions.0.name"), "touch_pages");
	assert_near(number_at(sum, "functions.0.self"), 15000, 8);
	assert_string_equal(text_at(sum, "functions.0.across.outliers.0.file"), "./1.data");
}

TEST(a_damaged_or_mismatched_log_is_refused)
{
	const char *folder = scratch_folder();
	assert_int_equal(shell("cd %s; PMI_RANK=0 " RECORD "true; head -c -200 0.data >cut.data\n"
			       "tally record -q -e task-clock -o other.data true\n"
			       "tally stat --json -o 0.json true",
			       folder)
				 .status,
			 0);
	const char *const cases[][2] = {{"cut.data", "cut short"},
					{"other.data", "other events"},
					{"0.data", "twice"},
					{"0.json", "no log"}};
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_refused(shell("cd %s; tally merge 0.data %s", folder, cases[i][0]),
			       cases[i][0], cases[i][1]);
}

TEST(totals_of_regions_do_not_mix_with_those_of_whole_runs)
{
	const char *const uses[] = {"merge whole alone", "merge whole merged",
				    "compare whole alone", "compare -r 2 -e faults compared true"};
	for (size_t i = 0; i < sizeof(uses) / sizeof(*uses); i++)
		assert_refused(shell("tally stat --json -o whole -e faults work begin=a+end=a; "
				     "TALLY_EVENTS=faults TALLY_OUTPUT=alone work begin=a+end=a; "
				     "tally merge --json -o merged alone; "
				     "tally compare --json -o compared alone alone; tally %s",
				     uses[i]),
			       "totals of regions", "of whole runs");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_output_name_takes_host_rank_and_pid),
		cmocka_unit_test(a_name_that_cannot_be_expanded_runs_nothing),
		cmocka_unit_test(open_mpi_ranks_add_up_and_the_heavy_one_stands_out),
		cmocka_unit_test(a_file_of_an_earlier_job_is_refused),
		cmocka_unit_test(regions_of_real_runs_add_up),
		cmocka_unit_test(merged_results_can_be_compared),
		cmocka_unit_test(profiles_add_up_by_function),
		cmocka_unit_test(a_damaged_or_mismatched_log_is_refused),
		cmocka_unit_test(totals_of_regions_do_not_mix_with_those_of_whole_runs),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
