#include "log/sink.h"

#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

struct padding {
	struct perf_event_header header;
	uint64_t magic, kind_and_sizes;
};

static struct tally_error *set_aside(const char *path, const struct stat *status)
{
	char old[PATH_MAX + 8];
	snprintf(old, sizeof(old), "%s.old", path);
	if (status->st_size ? rename(path, old) == 0 : unlink(path) == 0)
		return NULL;
	return tl_with_fix(tl_system_error(errno, "cannot keep the earlier %s as %s", path, old),
			   "remove it, or write the log to another file");
}

struct tally_error *tl_sink_open(struct tl_sink *sink, const char *path)
{
	char target[PATH_MAX];
	struct stat status;
	if (!(sink->name = strdup(path)))
		return tl_no_memory();
	bool exists = stat(path, &status) == 0;
	sink->stream = exists && !S_ISREG(status.st_mode);
	if (exists && !sink->stream) {
		/* A link stays, and leads to the new log. */
		if (!realpath(path, target))
			return tl_system_error(errno, "cannot write the log %s", path);
		path = target;
		TL_TRY(set_aside(path, &status));
	}
	int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | (sink->stream ? 0 : O_CREAT | O_EXCL);
	sink->fd = open(path, flags, S_IRUSR | S_IWUSR);
	sink->owns_fd = sink->fd >= 0;
	return sink->owns_fd ? NULL : tl_system_error(errno, "cannot write the log %s", sink->name);
}

struct tally_error *tl_sink_adopt(struct tl_sink *sink, int fd)
{
	int flags = fcntl(fd, F_GETFL);
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return tl_system_error(EBADF, "cannot write a log to descriptor %d", fd);
	*sink = (struct tl_sink){.fd = fd, .stream = true, .name = strdup("stream")};
	return sink->name ? NULL : tl_no_memory();
}

void tl_sink_close(struct tl_sink *sink)
{
	if (sink->owns_fd)
		close(sink->fd);
	free(sink->name);
}

struct tally_error *tl_sink_failure(const struct tl_sink *sink)
{
	if (!sink->errnum)
		return NULL;
	struct tally_error *error =
		tl_system_error(sink->errnum, "cannot write the log %s", sink->name);
	if (sink->errnum != ENOSPC && sink->errnum != EDQUOT && sink->errnum != EFBIG)
		return error;
	return tl_with_fix(error, "what was written can be read; for more, make room, compress the "
				  "log or sample less often");
}

/* Gives how much was written; less than all sets errnum. A stream ignores the offset. */
static size_t write_at(struct tl_sink *sink, const void *bytes, size_t size, uint64_t offset)
{
	size_t done = 0;
	while (done < size) {
		const char *rest = (const char *)bytes + done;
		ssize_t wrote =
			sink->stream ? write(sink->fd, rest, size - done)
				     : pwrite(sink->fd, rest, size - done, (off_t)(offset + done));
		if (wrote > 0) {
			done += (size_t)wrote;
		} else if (wrote < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, -1);
		} else if (!wrote || errno != EINTR) {
			sink->errnum = wrote ? errno : ENOSPC;
			break;
		}
	}
	return done;
}

struct tally_error *tl_sink_append(struct tl_sink *sink, const struct tl_buffer *bytes)
{
	if (bytes->failed)
		sink->errnum = ENOMEM;
	if (!sink->errnum)
		sink->size += write_at(sink, bytes->bytes, bytes->size, sink->size);
	return tl_sink_failure(sink);
}

/* A record of padding, which ends the data, and the table. Gives the bitmap of features. */
static uint64_t put_tail(const struct tl_sink *sink, struct tl_buffer *out)
{
	struct padding padding = {{TL_RECORD_EVENT_TYPE, 0, sizeof(padding)}, TL_OWN_MAGIC, 0};
	uint64_t bitmap = 0;
	tl_put(out, &padding, sizeof(padding));
	for (size_t i = 0; i < TL_LENGTH(sink->features); i++) {
		if (!sink->features[i].offset)
			continue;
		bitmap |= UINT64_C(1) << i;
		tl_put(out, &sink->features[i], sizeof(sink->features[i]));
	}
	return bitmap;
}

static size_t tail_size(const struct tl_sink *sink)
{
	size_t size = sizeof(struct padding);
	for (size_t i = 0; i < TL_LENGTH(sink->features); i++)
		size += sink->features[i].offset ? sizeof(struct tl_section) : 0;
	return size;
}

/* Makes the header take in `size` bytes of records that are in the file, with their tail. */
static void publish(struct tl_sink *sink, size_t size, uint64_t bitmap)
{
	struct tl_file_header *header = &sink->header;
	if (sink->padding_at) {
		uint16_t with_table = (uint16_t)(sink->size - sink->padding_at);
		uint64_t place = sink->padding_at + offsetof(struct perf_event_header, size);
		if (write_at(sink, &with_table, sizeof(with_table), place) < sizeof(with_table))
			return;
	}
	sink->padding_at = sink->size + size;
	header->data.size = sink->padding_at + sizeof(struct padding) - header->data.offset;
	header->features[0] = bitmap;
	write_at(sink, header, sizeof(*header), 0);
}

/* When the disk is full, the records that got in are kept, but for those that make way for a tail.
 */
static void salvage(struct tl_sink *sink, struct tl_buffer *records, size_t written)
{
	sink->features[TL_FEATURE_BUILD_ID].offset = 0;
	size_t kept = 0, tail = tail_size(sink);
	for (struct perf_event_header header; kept < records->size; kept += header.size) {
		memcpy(&header, records->bytes + kept, sizeof(header));
		if (kept + header.size + tail > written)
			break;
	}
	records->size = 0;
	uint64_t bitmap = put_tail(sink, records);
	if (kept && write_at(sink, records->bytes, tail, sink->size + kept) == tail) {
		publish(sink, kept, bitmap);
		sink->size += kept + tail;
	}
}

static void commit_to_file(struct tl_sink *sink, struct tl_buffer *records,
			   const struct tl_buffer *build_ids)
{
	size_t size = records->size;
	if (build_ids && build_ids->size) {
		struct tl_section *section = &sink->features[TL_FEATURE_BUILD_ID];
		*section = (struct tl_section){sink->size + size, build_ids->size};
		section->offset += tail_size(sink);
	}
	uint64_t bitmap = put_tail(sink, records);
	if (build_ids)
		tl_put(records, build_ids->bytes, build_ids->size);
	if (records->failed || (build_ids && build_ids->failed)) {
		sink->errnum = ENOMEM;
		return;
	}
	size_t written = write_at(sink, records->bytes, records->size, sink->size);
	if (written == records->size) {
		publish(sink, size, bitmap);
		sink->size += written;
	} else {
		records->size = size;
		salvage(sink, records, written);
	}
}

struct tally_error *tl_sink_commit(struct tl_sink *sink, struct tl_buffer *records,
				   const struct tl_buffer *build_ids)
{
	if (sink->stream)
		TL_TRY(tl_sink_append(sink, records));
	else if (!sink->errnum)
		commit_to_file(sink, records, build_ids);
	records->size = 0;
	return tl_sink_failure(sink);
}
