/* Student's t distribution, without libm. Degrees of freedom are rounded down, to 1000 at most. */
#ifndef CLI_STUDENT_H
#define CLI_STUDENT_H

/* The chance that |T| exceeds t, which is not negative. */
double student_tails(double t, double freedom);

/* The t that |T| exceeds with this chance. */
double student_critical(double chance, double freedom);

#endif
