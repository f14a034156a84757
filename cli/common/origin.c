#include "common/origin.h"

#include "common/fail.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The innermost launcher first: under Slurm, the ranks of mpirun inherit their daemon's id. */
static const struct launcher {
	const char *rank, *ranks, *job;
} launchers[] = {
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
	{"PMI_RANK", "PMI_SIZE", "SLURM_JOB_ID"},
	{"PMIX_RANK", "SLURM_STEP_NUM_TASKS", "PMIX_NAMESPACE"},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID"},
	{0},
};

static uint64_t number_in(const char *variable)
{
	const char *text = getenv(variable);
	if (!text || !isdigit((unsigned char)*text))
		return NO_NUMBER;
	char *end;
	uint64_t number = strtoull(text, &end, 10);
	return *end || number > UINT32_MAX ? NO_NUMBER : number;
}

struct origin origin_here(void)
{
	static struct utsname names;
	struct origin origin = {uname(&names) == 0 ? names.nodename : NULL, NULL, NO_NUMBER,
				NO_NUMBER, (uint64_t)getpid()};
	for (const struct launcher *launcher = launchers; launcher->rank; launcher++) {
		origin.rank = number_in(launcher->rank);
		if (origin.rank == NO_NUMBER)
			continue;
		origin.ranks = number_in(launcher->ranks);
		origin.job = getenv(launcher->job);
		break;
	}
	return origin;
}

static void put_known(struct json *json, const char *key, uint64_t number)
{
	if (number == NO_NUMBER)
		json_put_null(json, key);
	else
		json_put_count(json, key, number);
}

void origin_put_json(struct json *json, const struct origin *origin)
{
	json_put_text(json, "host", origin->host);
	json_put_text(json, "job", origin->job);
	put_known(json, "rank", origin->rank);
	put_known(json, "ranks", origin->ranks);
	put_known(json, "pid", origin->pid);
}

static void put_field(FILE *out, char letter, const char *pattern)
{
	struct origin origin = origin_here();
	if (letter == 'r' && origin.rank == NO_NUMBER)
		fail_with_fix("start tally itself with mpirun, mpiexec or srun, or write %p for "
			      "its process id",
			      "%%r in '%s' needs a rank, and there is none in "
			      "OMPI_COMM_WORLD_RANK, PMI_RANK, PMIX_RANK or SLURM_PROCID",
			      pattern);
	if (letter == 'h')
		fputs(origin.host ? origin.host : "", out);
	else if (letter == 'r' || letter == 'p')
		fprintf(out, "%" PRIu64, letter == 'r' ? origin.rank : origin.pid);
	else
		fail_with_fix("write %h for the host, %r for the rank, %p for the process id, and "
			      "%% for a percent sign",
			      "%%%c in '%s' stands for nothing", letter, pattern);
}

char *expand_path(const char *pattern)
{
	char *path;
	size_t length;
	FILE *out = allocated(open_memstream(&path, &length));
	for (const char *at = pattern; *at; at++) {
		if (*at == '%' && isalpha((unsigned char)at[1]))
			put_field(out, *++at, pattern);
		else
			fputc(*at == '%' && at[1] == '%' ? *++at : *at, out);
	}
	fclose(out);
	return allocated(path);
}
