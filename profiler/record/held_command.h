/* Starts a command in two steps, so that a recorder can attach before its first instruction. */
#ifndef CLF_RECORD_HELD_COMMAND_H
#define CLF_RECORD_HELD_COMMAND_H

#include "base/error.h"

#include <sys/types.h>

struct clf_held_command {
    const char *name;
    pid_t pid;
    int socket;
};

/* Forks a child that waits. It has the environment and the limits that we have now. */
bool clf_command_hold(char *const *words, struct clf_held_command *command,
                      struct clf_error *error);

/* One of these two must follow. If the command cannot be run, its child has been waited for. */
bool clf_command_release(const struct clf_held_command *command, struct clf_error *error);
void clf_command_abandon(const struct clf_held_command *command);

#endif
