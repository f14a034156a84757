/* The manual's links lead somewhere, and lead everywhere. */
#include "support/manual.h"

#include <ctype.h>
#include <unistd.h>

/* As GitHub makes it. */
static const char *anchor_of(const char *heading)
{
	char *anchor = text_of("%s", heading + strspn(heading, "# ")), *end = anchor;
	for (const char *at = anchor; *at; at++)
		if (isalnum((unsigned char)*at) || strchr("_- ", *at))
			*end++ = (char)(*at == ' ' ? '-' : tolower((unsigned char)*at));
	*end = '\0';
	return anchor;
}

static bool is_same_file(const char *path, const struct manual_page *page)
{
	char *one = realpath(path, NULL);
	char *other = realpath(text_of("%s/%s", manual_folder(), page->path), NULL);
	bool same = one && other && strcmp(one, other) == 0;
	free(one);
	free(other);
	return same;
}

static bool has_anchor(const char *path, const char *anchor)
{
	size_t count;
	const struct manual_page *pages = manual_pages(&count);
	for (const struct manual_page *page = pages; page < pages + count; page++) {
		size_t lines = is_same_file(path, page) ? page->line_count : 0;
		for (const struct manual_line *line = page->lines; lines--; line++)
			if (!line->fence && *line->text == '#' &&
			    strcmp(anchor_of(line->text), anchor) == 0)
				return true;
	}
	return false;
}

static bool resolves(const struct manual_page *page, const char *link)
{
	char *anchor = text_of("%s", link);
	const char *file = strsep(&anchor, "#");
	const char *path = text_of("%s/%s", manual_folder(), page->path);
	if (*file)
		path = text_of("%.*s/%s", (int)(strrchr(path, '/') - path), path, file);
	return anchor ? has_anchor(path, anchor) : access(path, F_OK) == 0;
}

TEST(relative_links_and_anchors_resolve)
{
	size_t count, links = 0, broken = 0;
	const struct manual_page *pages = manual_pages(&count);
	for (const struct manual_page *page = pages; page < pages + count; page++)
		for (size_t i = 0; i < page->line_count; i++) {
			const struct manual_line *line = &page->lines[i];
			for (const char *at = line->text;
			     !line->fence && (at = strstr(at, "]("));) {
				at += 2;
				const char *link = text_of("%.*s", (int)strcspn(at, ")"), at);
				links++;
				if (strstr(link, "://") || resolves(page, link))
					continue;
				print_error("%s:%u: no %s\n", page->path, line->number, link);
				broken++;
			}
		}
	assert_true(links > count);
	assert_int_equal(broken, 0);
}

TEST(a_wrong_file_or_anchor_is_seen)
{
	size_t count;
	const struct manual_page *readme = manual_pages(&count);
	assert_true(resolves(readme, "docs/stat.md#targets"));
	assert_false(resolves(readme, "docs/stat.md#target"));
	assert_false(resolves(readme, "#targets"));
	assert_false(resolves(readme, "stat.md"));
}

TEST(the_readme_leads_to_every_page)
{
	size_t count;
	const struct manual_page *pages = manual_pages(&count);
	for (size_t i = 1; i < count; i++)
		if (!manual_mentions(&pages[0], text_of("](%s)", pages[i].path)))
			FAIL("README.md has no link to %s", pages[i].path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(relative_links_and_anchors_resolve),
		cmocka_unit_test(a_wrong_file_or_anchor_is_seen),
		cmocka_unit_test(the_readme_leads_to_every_page),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
