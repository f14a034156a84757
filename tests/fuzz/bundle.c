#include "fuzz/bundle.h"

#include "base/file.h"
#include "event/vendor/folder.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

bool put_file(const char *path, const void *data, size_t size)
{
	TL_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	return fd >= 0 && write(fd, data, size) == (ssize_t)size;
}

static void unpack_file(const char *file, size_t size, const char *folder)
{
	char path[PATH_MAX];
	size_t length = strcspn(file, "\n");
	if (length > 200 || length >= size || memmem(file, length, "..", 2))
		return;
	snprintf(path, sizeof(path), "%s/%.*s", folder, (int)length, file);
	if (put_file(path, file + length + 1, size - length - 1))
		return;
	for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	put_file(path, file + length + 1, size - length - 1);
}

void unpack(const char *bundle, size_t size, const char *folder)
{
	remove_tree(folder);
	REQUIRE(mkdir(folder, 0755) == 0);
	const char *end = bundle + size;
	for (const char *at = memmem(bundle, size, MARK, strlen(MARK)); at;) {
		const char *file = at + strlen(MARK);
		at = memmem(file, (size_t)(end - file), MARK, strlen(MARK));
		unpack_file(file, (size_t)((at ? at : end) - file), folder);
	}
}

char *file_bytes(const char *path, size_t *size)
{
	char *bytes;
	REQUIRE(tl_read_file(AT_FDCWD, path, 1 << 20, &bytes, size) == 0);
	return bytes;
}

void add_file_seed(const char *path)
{
	size_t size;
	TL_AUTO_FREE char *bytes = file_bytes(path, &size);
	add_seed(bytes, size);
}

static void pack(const char *folder, size_t prefix, FILE *out)
{
	TL_CLEANUP(tl_listing_clear) struct tl_listing listing = {0};
	assert_ok(tl_list_folder(folder, &listing));
	for (size_t i = 0; i < listing.count; i++) {
		const char *path = listing.paths[i];
		if (tl_is_folder(path)) {
			pack(path, prefix, out);
			continue;
		}
		size_t size;
		TL_AUTO_FREE char *bytes = file_bytes(path, &size);
		fprintf(out, MARK "%s\n%s", path + prefix, bytes);
	}
}

void add_folder_seed(const char *folder)
{
	TL_AUTO_FREE char *bundle = NULL;
	size_t size;
	FILE *out = open_memstream(&bundle, &size);
	REQUIRE(out);
	pack(folder, strlen(folder) + 1, out);
	REQUIRE(fclose(out) == 0);
	add_seed(bundle, size);
}
