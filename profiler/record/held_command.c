#include "record/held_command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A byte releases the child. A successful exec closes the socket, and a failed one sends errno. */
__attribute__((noreturn)) static void run_when_released(char *const *words, int socket)
{
    char byte;
    if (TEMP_FAILURE_RETRY(read(socket, &byte, 1)) == 1) {
        execvp(words[0], words);
        send(socket, &errno, sizeof errno, MSG_NOSIGNAL);
    }
    _exit(127);
}

bool clf_command_hold(char *const *words, struct clf_held_command *command, struct clf_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return clf_fail(error, "system_error", "cannot make a socket: %s", strerror(errno));
    signal(SIGCHLD, SIG_DFL); /* if our parent left it ignored, the exit status would be lost */
    *command = (struct clf_held_command){words[0], fork(), ends[0]};
    if (command->pid == 0) {
        close(ends[0]);
        run_when_released(words, ends[1]);
    }
    if (command->pid < 0) {
        clf_fail(error, "command_failed", "cannot run %s: %s", words[0], strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
    return command->pid > 0;
}

bool clf_command_release(const struct clf_held_command *command, struct clf_error *error)
{
    int failure;
    send(command->socket, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(command->socket, &failure, sizeof failure)) == sizeof failure) {
        clf_command_abandon(command);
        return clf_fail(error, "command_failed", "cannot run %s: %s", command->name,
                        strerror(failure));
    }
    close(command->socket);
    return true;
}

void clf_command_abandon(const struct clf_held_command *command)
{
    shutdown(command->socket, SHUT_RDWR);
    close(command->socket);
    TEMP_FAILURE_RETRY(waitpid(command->pid, NULL, 0));
}
