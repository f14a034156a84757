/* The subcommands. Each gets its own name as argv[0] and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#define COMMAND(name, summary) int name##_command(int argc, char **argv);
#define PROFILE_COMMAND COMMAND
#include "command_list.h"

#endif
