/* The subcommands. Each takes the arguments from its own name on, and returns the exit status. */
#ifndef CLF_CLI_COMMANDS_H
#define CLF_CLI_COMMANDS_H

int clf_check_command(int argc, char **argv);
int clf_diff_command(int argc, char **argv);
int clf_dump_command(int argc, char **argv);
int clf_record_command(int argc, char **argv);
int clf_report_command(int argc, char **argv);

#endif
