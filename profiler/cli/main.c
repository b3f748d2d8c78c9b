#include "base/escape.h"
#include "base/memory.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"check", clf_check_command, "tell whether stock perf can read a program's stacks"},
    {"record", clf_record_command, "run perf with good settings"},
    {"report", clf_report_command, "turn recordings into a report or a flame graph"},
    {"diff", clf_diff_command, "compare two recordings"},
    {"dump", clf_dump_command, "show every fiber of a process or a core file"},
};

static void usage(FILE *stream)
{
    fputs("Usage: clearfiber COMMAND [OPTIONS]\n"
          "       clearfiber --help | --version\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < CLF_COUNT_OF(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nExamples:\n"
          "  clearfiber check -- ./server    record a command in both call-graph modes\n"
          "  clearfiber record -- ./server   write perf.data\n"
          "  clearfiber report -o a.html     draw it as a flame graph\n"
          "  clearfiber dump 1234            see what that process's fibers wait for\n"
          "  clearfiber COMMAND --help       list a command's options\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        usage(stderr);
        return 2;
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        usage(stdout);
        return 0;
    }
    if (strcmp(name, "--version") == 0) {
        puts("clearfiber " CLF_VERSION);
        return 0;
    }
    for (size_t i = 0; i < CLF_COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    fputs("clearfiber: unknown command '", stderr);
    clf_put_escaped(name, stderr);
    fputs("'; see `clearfiber --help`\n", stderr);
    return 2;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("clearfiber: cannot write to standard output\n", stderr);
        return 2;
    }
    return status;
}
