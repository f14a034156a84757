#include "profile/merge/profiles.h"

#include "common/fail.h"
#include "profile/load.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A pipe is not looked at, since that would take its first bytes. */
bool is_log(const char *path)
{
	struct stat file;
	char magic[9] = "";
	FILE *in = stat(path, &file) == 0 && S_ISREG(file.st_mode) ? fopen(path, "re") : NULL;
	bool whole = in && fread(magic, 8, 1, in) == 1;
	if (in)
		fclose(in);
	return whole && (strcmp(magic, "PERFILE2") == 0 || strcmp(magic, "2ELIFREP") == 0);
}

static int by_name(const void *one, const void *other)
{
	const struct function_sum *a = one, *b = other;
	int order = strcmp(a->name, b->name);
	return order ? order : strcmp(a->module, b->module);
}

static struct function_sum *find_function(struct profiles *profiles,
					  const struct tally_profile_row *row)
{
	struct function_sum key = {.name = row->name, .module = row->module ? row->module : ""};
	struct function_sum **found = tfind(&key, &profiles->functions_by_name, by_name);
	if (found)
		return *found;
	size_t count = profiles->function_count++;
	if (!(count & (count - 1)))
		profiles->functions = allocated(reallocarray(
			profiles->functions, count ? 2 * count : 1, sizeof(struct function_sum *)));
	struct function_sum *function = profiles->functions[count] =
		allocated(calloc(1, sizeof(key) + strlen(key.name) + strlen(key.module) + 2));
	char *name = (char *)(function + 1), *module = stpcpy(name, key.name) + 1;
	stpcpy(module, key.module);
	function->name = name;
	function->module = module;
	for (size_t source = 0; source + 1 < profiles->sources.count; source++)
		across_add(&function->across, source, 0);
	allocated(tsearch(function, &profiles->functions_by_name, by_name));
	return function;
}

static void add_amounts(struct function_sum *function, struct tally_profile_amount self,
			struct tally_profile_amount total)
{
	function->self.samples += self.samples;
	function->self.period += self.period;
	function->total.samples += total.samples;
	function->total.period += total.period;
	function->pending += self.period;
}

static void end_source(struct function_sum *function, size_t source)
{
	across_add(&function->across, source, (double)function->pending);
	function->pending = 0;
}

static void take_events(struct profiles *profiles, const struct tally_profile *profile)
{
	profiles->event_count = tally_profile_info(profile)->event_count;
	profiles->events = allocated(calloc(profiles->event_count + 1, sizeof(*profiles->events)));
	for (size_t i = 0; i < profiles->event_count; i++)
		profiles->events[i].name = formatted("%s", tally_profile_event(profile, i)->name);
	profiles->lead = tally_profile_lead_event(profile);
	const struct tally_profile_event *lead = tally_profile_event(profile, profiles->lead);
	profiles->nanoseconds = lead->nanoseconds;
	if (profiles->event_count > 1)
		result_note(&profiles->sources.notes, "functions are summed in %s alone",
			    lead->name);
}

static void add_events(struct profiles *profiles, const struct tally_profile *profile,
		       const char *path)
{
	for (size_t i = 0; i < profiles->event_count || tally_profile_event(profile, i); i++) {
		const struct tally_profile_event *event = tally_profile_event(profile, i);
		const char *wanted = i < profiles->event_count ? profiles->events[i].name : NULL;
		if (!event || !wanted || strcmp(event->name, wanted) != 0)
			fail_with_fix("merge only logs that were recorded with the same -e",
				      "%s: it has other events: %s where %s has %s", path,
				      event ? event->name : "nothing",
				      profiles->sources.list->given, wanted ? wanted : "nothing");
		profiles->events[i].samples += event->all.samples;
	}
}

static void add_source(struct profiles *profiles, const struct tally_profile *profile,
		       const char *path)
{
	const struct tally_profile_info *info = tally_profile_info(profile);
	const struct tally_profile_thread *thread = tally_profile_thread(profile, 0);
	struct origin origin = {info->host, NULL, NO_NUMBER, NO_NUMBER,
				thread ? (uint32_t)thread->pid : NO_NUMBER};
	sources_add(&profiles->sources, (struct source){path, path, origin, info->duration_ns});
	sources_add_command(&profiles->sources, info->command ? info->command : "", path);
	profiles->samples += info->samples;
	profiles->lost += info->lost;
}

static struct tally_profile *read_profile(const char *path)
{
	struct tally_profile *profile = load_profile(&(struct load_choice){0}, &path, 1);
	const struct tally_profile_info *info = tally_profile_info(profile);
	if (!info->complete || !info->event_count)
		fail_with_fix("leave it out; 'tally report -i FILE' shows what is left of it",
			      "%s: the log is damaged or cut short", path);
	return profile;
}

void profiles_add_log(struct profiles *profiles, const char *path)
{
	struct tally_profile *profile = read_profile(path);
	struct tally_profile_table *table;
	check(tally_profile_table(profile, NULL, &table));
	size_t source = profiles->sources.count;
	add_source(profiles, profile, path);
	if (!source)
		take_events(profiles, profile);
	add_events(profiles, profile, path);

	size_t lead = profiles->lead;
	for (const struct tally_profile_row *row = table->rows;
	     row < table->rows + table->row_count; row++)
		if (row->total[lead].period || row->total[lead].samples) {
			add_amounts(find_function(profiles, row), row->self[lead],
				    row->total[lead]);
			add_amounts(&profiles->all, row->self[lead], row->self[lead]);
		}
	for (size_t i = 0; i < profiles->function_count; i++)
		end_source(profiles->functions[i], source);
	end_source(&profiles->all, source);

	const char *const *notes;
	size_t count;
	check(tally_profile_notes(profile, &notes, &count));
	for (size_t i = 0; i < count; i++) {
		/* One that starts with a figure is about this log; the others are mostly shared. */
		bool own = isdigit((unsigned char)*notes[i]);
		char *note = formatted("%s%s%s", own ? path : "", own ? ": " : "", notes[i]);
		sources_add_note(&profiles->sources, note);
		free(note);
	}
	tally_profile_table_free(table);
	tally_profile_free(profile);
}

static int by_falling_self(const void *one, const void *other)
{
	const struct function_sum *a = *(struct function_sum *const *)one;
	const struct function_sum *b = *(struct function_sum *const *)other;
	if (a->self.period != b->self.period)
		return a->self.period < b->self.period ? 1 : -1;
	return by_name(a, b);
}

void profiles_finish(struct profiles *profiles)
{
	sources_finish(&profiles->sources);
	if (profiles->function_count)
		qsort(profiles->functions, profiles->function_count, sizeof(struct function_sum *),
		      by_falling_self);
}

void profiles_clear(struct profiles *profiles)
{
	sources_clear(&profiles->sources);
	for (size_t i = 0; i < profiles->event_count; i++)
		free(profiles->events[i].name);
	free(profiles->events);
	tdestroy(profiles->functions_by_name, free);
	free(profiles->functions);
}
