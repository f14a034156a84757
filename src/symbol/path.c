/* One spelling for the path of a source file, however each unit came to include it. */
#include "symbol/dwarf.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_link(const char *path)
{
	struct stat status;
	return *path == '/' && lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

/* Where the path ends without its last folder, or NULL if ".." would lead somewhere else. */
static char *parent_end(const char *path, char *start, char *end)
{
	char *slash = memrchr(start, '/', (size_t)(end - start));
	*end = '\0';
	if (end == start || strcmp(slash ? slash + 1 : start, "..") == 0 || is_link(path))
		return NULL;
	return slash ? slash : start;
}

char *tl_tidy_path(const char *path)
{
	char *tidy = malloc(strlen(path) + 1);
	if (!tidy)
		return NULL;
	*tidy = '/';
	char *start = tidy + (*path == '/'), *end = start;
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		bool dots = strspn(path, ".") == length;
		char *parent = dots && length == 2 ? parent_end(tidy, start, end) : NULL;
		if (parent) {
			end = parent;
		} else if (!dots || length > 1) {
			if (end > start)
				*end++ = '/';
			end = mempcpy(end, path, length);
		}
	}
	*end = '\0';
	return tidy;
}
