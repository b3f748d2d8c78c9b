/* Sides that must run in a process of their own. */
#include "harness.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct bench_child bench_start(const char *const *argv)
{
    int input[2] = {-1, -1}, output[2] = {-1, -1};
    posix_spawn_file_actions_t actions;
    struct bench_child child;
    bench_require(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0, "making pipes");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    bench_require(posix_spawnp(&child.id, argv[0], &actions, NULL, (char *const *)(uintptr_t)argv,
                               environ) == 0,
                  argv[0]);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    child.input = input[1];
    child.output = fdopen(output[0], "r");
    bench_require(child.output, "opening a pipe");
    return child;
}

int bench_finish(struct bench_child child)
{
    int status = -1;
    close(child.input);
    fclose(child.output);
    waitpid(child.id, &status, 0);
    return status;
}

double bench_status_bytes(pid_t id, const char *field)
{
    char line[256];
    double kib = 0;
    snprintf(line, sizeof line, "/proc/%d/status", id);
    FILE *status = fopen(line, "re");
    bench_require(status, "reading a process's status");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtod(line + strlen(field), NULL);
    fclose(status);
    bench_require(kib > 0, "reading a process's memory");
    return kib * 1024;
}

/* The kernel's count for an ended child would include what we had when we started it. */
double bench_peak_bytes(pid_t id)
{
    return bench_status_bytes(id, "VmHWM:");
}

struct bench_process bench_run_process(const char *const *argv)
{
    char line[64];
    struct bench_child child = bench_start(argv);
    bench_require(fgets(line, sizeof line, child.output), "reading a process's figure");
    struct bench_process result = {strtod(line, NULL), bench_peak_bytes(child.id)};
    bench_require(bench_finish(child) == 0, "a process succeeds");
    return result;
}
