/* The subcommands. Each gets its own name as argv[0] and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

int cpus_command(int argc, char **argv);
int doctor_command(int argc, char **argv);
int stat_command(int argc, char **argv);
int encode_command(int argc, char **argv);
int events_command(int argc, char **argv);
int metrics_command(int argc, char **argv);
int list_command(int argc, char **argv);

#endif
