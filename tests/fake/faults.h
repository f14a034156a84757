/* Makes one allocation or kernel call fail. The linker sends them here: see tests/CMakeLists.txt.
 */
#ifndef TESTS_FAULTS_H
#define TESTS_FAULTS_H

#include <stdbool.h>

/* Lets `calls` calls of this thread through, and fails the next. */
void fail_after(long calls);
/* Ends that, and says whether a call failed. */
bool stop_failing(void);

/* The name of the call that failed, or NULL. */
const char *failed_call(void);

/* Gives what resume_failing() needs to go on from here. */
long pause_failing(void);
void resume_failing(long calls);

/* Mappings made and not yet removed. */
long live_mappings(void);

#endif
