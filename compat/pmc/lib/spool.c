#include "lib/spool.h"

#include "core/failure.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int spool_open(struct spool *spool, int fd)
{
	*spool = (struct spool){.memory = -1, .out = -1};
	struct stat status;
	if (fstat(fd, &status) < 0 || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) ||
	    (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return fd;
	if ((spool->out = fcntl(fd, F_DUPFD_CLOEXEC, 3)) < 0 ||
	    (spool->memory = memfd_create("pmclog", MFD_CLOEXEC)) < 0)
		return refuse(errno, "cannot make the log's buffer: %s", strerror(errno));
	return spool->memory;
}

int spool_send(struct spool *spool)
{
	char bytes[1 << 14];
	ssize_t size;
	while (spool->memory >= 0 &&
	       (size = pread(spool->memory, bytes, sizeof(bytes), spool->sent)) > 0) {
		poll(&(struct pollfd){spool->out, POLLOUT, 0}, 1, -1);
		size = write(spool->out, bytes, (size_t)size);
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return refuse(errno, "cannot write the log: %s", strerror(errno));
		spool->sent += size > 0 ? size : 0;
	}
	if (spool->sent)
		fallocate(spool->memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  spool->sent);
	return 0;
}

void spool_close(struct spool *spool)
{
	if (spool->memory >= 0)
		close(spool->memory);
	if (spool->out >= 0)
		close(spool->out);
}
