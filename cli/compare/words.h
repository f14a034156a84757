/* From a command line in one piece to the words of a program. */
#ifndef CLI_COMPARE_WORDS_H
#define CLI_COMPARE_WORDS_H

/*
 * The words of a line that has nothing but blanks and quotes for a shell to act on; else NULL.
 * One free() releases them.
 */
char **words_of(const char *line);

/* "/bin/sh", "-c" and the line itself, to free() likewise. */
char **words_for_shell(char *line);

#endif
