/* Runs a program without a shell. */
#ifndef CLF_TEST_COMMAND_H
#define CLF_TEST_COMMAND_H

/* Returns its standard output, to be freed. Fails the test if it does not start or is killed. */
char *command_output(const char *const *argv, int *exit_status);

#endif
