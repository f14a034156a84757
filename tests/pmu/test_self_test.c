/* `tally doctor --self-test` finds nothing wrong on a sound machine, and says what it skips. */
#include "support/stat.h"

TEST(known_counts_agree)
{
	struct outcome outcome = shell("tally doctor --self-test --json");
	json_t *checks = json_at(parse_json(outcome.out), "checks");
	if (outcome.status)
		FAIL("%s", outcome.out);
	assert_string_equal(text_at(checks, "0.status"), "ok");
	assert_string_equal(text_at(checks, "7.status"), "ok");
	if (!getenv("TALLY_IN_GUEST"))
		return;
	assert_string_equal(text_at(checks, "2.status"), "ok");
	assert_string_equal(text_at(checks, "3.status"), "skipped");
	assert_contains(text_at(checks, "5.detail"), "perf_user_access");
	assert_string_equal(text_at(checks, "6.status"), "ok");
	assert_string_equal(text_at(checks, "8.status"), "ok");
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(known_counts_agree)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
