#include "core/failure.h"
#include "core/profiling.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define LIBRARY "libtally-profile.so.0"

struct profiling profiling;
static char failure[512];

static void *open_library(void)
{
	Dl_info self;
	const char *slash = dladdr(&profiling, &self) ? strrchr(self.dli_fname, '/') : NULL;
	char beside[4096];
	snprintf(beside, sizeof(beside), "%.*s" LIBRARY,
		 slash ? (int)(slash + 1 - self.dli_fname) : 0, slash ? self.dli_fname : "");
	void *library = dlopen(beside, RTLD_NOW);
	return library ? library : dlopen(LIBRARY, RTLD_NOW);
}

static void load(void)
{
	void *library = open_library();
	bool whole = library;
#define FIND(name) whole = whole && (profiling.name = dlsym(library, "tally_" #name));
	PROFILING_CALLS(FIND)
	if (!whole)
		snprintf(failure, sizeof(failure), "%s", dlerror());
}

int profiling_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load);
	return *failure ? refuse(ELIBACC, "logs need " LIBRARY ": %s", failure) : 0;
}
