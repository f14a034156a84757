/* The floor for any read: task-clock and page-faults as one group, with nothing around read(). */
#ifndef BENCH_BARE_H
#define BENCH_BARE_H

#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int bare;

static int open_member(uint64_t config, int leader)
{
	struct perf_event_attr attr = {.size = sizeof(attr),
				       .type = PERF_TYPE_SOFTWARE,
				       .config = config,
				       .disabled = leader < 0,
				       .exclude_kernel = 1,
				       .read_format = PERF_FORMAT_GROUP |
						      PERF_FORMAT_TOTAL_TIME_ENABLED |
						      PERF_FORMAT_TOTAL_TIME_RUNNING};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static void open_bare(void)
{
	bare = open_member(PERF_COUNT_SW_TASK_CLOCK, -1);
	open_member(PERF_COUNT_SW_PAGE_FAULTS, bare);
	ioctl(bare, PERF_EVENT_IOC_ENABLE, 0);
}

static void read_bare(int times)
{
	for (uint64_t words[5]; times--;)
		if (read(bare, words, sizeof(words)) != sizeof(words))
			err(1, "read");
}

#endif
