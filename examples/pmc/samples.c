/*
 * Samples a loop of known length into a log, and reads the log back with pmclog.
 *
 *	cc samples.c -lpmc
 */
#include <err.h>
#include <pmclog.h>
#include <stdio.h>
#include <unistd.h>

enum {
	ROUNDS = 50000000,
	PERIOD = 1000000
};

static void must(int result)
{
	if (result < 0)
		errx(1, "%s", pmc_error_np());
}

static pmc_id_t sample_into(int fd, pmc_value_t *cycles)
{
	pmc_id_t sampler, counter;
	must(pmc_configure_logfile(fd));
	must(pmc_allocate("unhalted-cycles,usr", PMC_MODE_TS, 0, PMC_CPU_ANY, &sampler, PERIOD));
	must(pmc_allocate("unhalted-cycles,usr", PMC_MODE_TC, 0, PMC_CPU_ANY, &counter, 0));
	must(pmc_start(sampler));
	must(pmc_start(counter));
	for (int i = 0; i < ROUNDS; i++)
		__asm__ volatile("");
	must(pmc_stop(counter));
	must(pmc_stop(sampler));
	must(pmc_read(counter, cycles));
	must(pmc_close_logfile());
	return sampler;
}

int main(void)
{
	FILE *log = tmpfile();
	if (!log)
		err(1, "tmpfile");
	must(pmc_init());
	pmc_value_t cycles;
	pmc_id_t sampler = sample_into(fileno(log), &cycles);

	lseek(fileno(log), 0, SEEK_SET);
	void *parser = pmclog_open(fileno(log));
	must(parser ? 0 : -1);
	struct pmclog_ev event;
	unsigned samples = 0;
	while (pmclog_read(parser, &event) == 0)
		samples += event.pl_type == PMCLOG_TYPE_CALLCHAIN &&
			   event.pl_u.pl_cc.pl_pmcid == sampler;
	must(event.pl_state == PMCLOG_EOF ? 0 : -1);
	pmclog_close(parser);
	printf("%u samples, one for each %d of %llu cycles\n", samples, PERIOD,
	       (unsigned long long)cycles);
	return 0;
}
