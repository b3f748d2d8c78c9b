/* Finds the subcommand, runs it, and reports its failure. */
#include "base/memory.h"
#include "base/say.h"
#include "cli/options.h"

#include <stdio.h>
#include <string.h>

static const struct clf_command *const commands[] = {
    &clf_check_command, &clf_record_command, &clf_report_command,
    &clf_diff_command,  &clf_dump_command,   &clf_trace_command,
};

static void usage(FILE *stream)
{
    fputs("Usage: clearfiber COMMAND [OPTIONS]\n"
          "       clearfiber --help | --version\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < CLF_COUNT_OF(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  clearfiber check -- ./server    record a command in both call-graph modes\n"
          "  clearfiber record -- ./server   write perf.data\n"
          "  clearfiber report -o a.html     draw it as a flame graph\n"
          "  clearfiber dump 1234            see what that process's fibers wait for\n"
          "  clearfiber trace 1234           see why its requests are slow\n"
          "  clearfiber COMMAND --help       list a command's options\n",
          stream);
}

static int run(const struct clf_command *command, int argc, char **argv)
{
    struct clf_options options;
    struct clf_error error = {0};
    int status = 0;
    if (clf_options_init(&options, command, argc, argv, &error)) {
        if (options.help)
            clf_write_help(command, stdout);
        else
            status = command->run(&options, &error);
    }
    if (error.code) {
        if (command->write_failure)
            command->write_failure(&options, &error);
        clf_say("%s", error.message);
        status = CLF_EXIT_FAILED;
    }
    clf_options_deinit(&options);
    return status;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        usage(stderr);
        return CLF_EXIT_FAILED;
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
        if (strcmp(name, commands[i]->name) == 0)
            return run(commands[i], argc - 1, argv + 1);
    clf_say("unknown command '%s'; see `clearfiber --help`", name);
    return CLF_EXIT_FAILED;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        clf_say("cannot write to standard output");
        return CLF_EXIT_FAILED;
    }
    return status;
}
