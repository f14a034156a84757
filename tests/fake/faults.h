/* Makes one allocation or kernel call fail. The linker sends them here: see tests/CMakeLists.txt.
 */
#ifndef TESTS_FAULTS_H
#define TESTS_FAULTS_H

#include <stdbool.h>

/* Lets `calls` calls of this thread through, and fails the next. */
void fail_after(long calls);
/* Ends that, and says whether a call failed. */
bool stop_failing(void);

/* Mappings made and not yet removed. */
long live_mappings(void);

#endif
