/* tally metrics. */
#include "support/shell.h"
#include "support/snapshot.h"

TEST(the_list_says_what_cannot_be_counted)
{
	struct outcome run = shell("tally metrics --machine %s", snapshot_rk3399());
	assert_int_equal(run.status, 0);
	assert_contains(run.out, "  ipc  ");
	assert_contains(run.out, "  backend_stall_share *");
	assert_null(strstr(run.out, "topdown"));
}

TEST(a_word_finds_names_families_and_meanings)
{
	const char *command = text_of("tally metrics --machine %s --json", snapshot_zen4());
	json_t *found = parse_json(shell("%s Top-Down", command).out);
	assert_int_equal(json_array_size(json_at(found, "metrics")), 5);
	assert_int_equal(number_at(found, "metrics.0.level"), 1);
	found = parse_json(shell("%s 'clock rate'", command).out);
	assert_string_equal(text_at(found, "metrics.0.name"), "frequency");
	found = parse_json(shell("%s nothing-like-it", command).out);
	assert_int_equal(json_array_size(json_at(found, "metrics")), 0);
}

TEST(vendor_metrics_name_their_core_type)
{
	json_t *found =
		parse_json(shell("tally metrics --machine %s --events %s --json dram-bound",
				 snapshot_alder_lake(), shared_data("vendor-events/intel-perfmon"))
				   .out);
	assert_string_equal(text_at(found, "metrics.0.origin"), "vendor");
	assert_string_equal(text_at(found, "metrics.0.core_type"), "Golden Cove");
}

TEST(a_file_is_checked_and_its_text_stays_text)
{
	const char *folder = scratch_folder();
	const char *good = write_file(folder, "good", "[a]\nformula: 1\nmeaning: \033[2J\"\n");
	assert_contains(shell("tally metrics %s", good).out, "\\x1b[2J");
	json_t *found = parse_json(shell("tally metrics --json %s", good).out);
	assert_string_equal(text_at(found, "metrics.0.meaning"), "\033[2J\"");

	struct outcome run =
		shell("tally metrics %s", write_file(folder, "bad", "[a]\nformula: (1"));
	assert_int_equal(run.status, 125);
	assert_contains(run.err, "bad:2: metric 'a'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_list_says_what_cannot_be_counted),
		cmocka_unit_test(a_word_finds_names_families_and_meanings),
		cmocka_unit_test(vendor_metrics_name_their_core_type),
		cmocka_unit_test(a_file_is_checked_and_its_text_stays_text),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
