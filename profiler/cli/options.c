#include "cli/options.h"

#include "base/intern.h"
#include "base/memory.h"
#include "cli/option_table.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

/* What getopt_long returns, besides an option's letter, '?' and ':'. */
enum {
    OPERAND = 1,
    FIRST_ROW = 256, /* plus the row's index, for an option without a letter */
};

enum {
    HELP_COLUMN = 24
};

struct parser {
    const struct clf_command *command;
    struct clf_options *options;
    /* The command's rows of the table, as getopt_long takes them. */
    char letters[2 + 2 * 52 + 1];
    struct option *names; /* a zeroed one ends them */
    size_t name_count;
    struct clf_intern spellings; /* the strings of `names` */
};

static bool takes(const struct clf_command *command, const struct clf_option *option)
{
    return option->name && ((option->commands | option->unlisted) & command->id);
}

static int code_of(const struct clf_option *option)
{
    return option->letter ? option->letter : FIRST_ROW + (int)(option - clf_option_table);
}

static const struct clf_option *option_of(const struct clf_command *command, int code)
{
    for (size_t i = 0; i < clf_option_count; i++)
        if (takes(command, &clf_option_table[i]) && code_of(&clf_option_table[i]) == code)
            return &clf_option_table[i];
    return NULL;
}

/* Whether the first `length` letters of the option's name stand for it. They do if they are the
 * whole name, or if they were unambiguous in the release that added it. */
static bool owns_prefix(const struct clf_command *command, const struct clf_option *option,
                        size_t length)
{
    if (option->name[length] == '\0')
        return true;
    for (size_t i = 0; i < clf_option_count; i++) {
        const struct clf_option *rival = &clf_option_table[i];
        if (rival != option && takes(command, rival) && rival->since <= option->since &&
            strncmp(rival->name, option->name, length) == 0)
            return false;
    }
    return true;
}

static void add_name(struct parser *parser, struct option name)
{
    parser->names = clf_grow(parser->names, parser->name_count, sizeof name);
    parser->names[parser->name_count++] = name;
}

/* Gives getopt_long each abbreviation as a name, since it prefers an exact match to any other. */
static void add_spellings(struct parser *parser, const struct clf_option *option)
{
    int argument = option->value ? required_argument : no_argument;
    char *prefix = clf_format("%s", option->name);
    for (size_t length = strlen(prefix); length > 0 && owns_prefix(parser->command, option, length);
         length--) {
        prefix[length] = '\0';
        const char *name = clf_intern_string(&parser->spellings, prefix);
        add_name(parser, (struct option){name, argument, NULL, code_of(option)});
    }
    free(prefix);
}

/* Also gives the options their defaults. */
static void select_rows(struct parser *parser, struct clf_error *error)
{
    /* '+' stops at the first operand, and '-' returns each in its turn. ':' silences getopt. */
    char *letter = stpcpy(parser->letters, parser->command->operands == CLF_PROGRAM ? "+:" : "-:");
    for (size_t i = 0; i < clf_option_count; i++) {
        const struct clf_option *option = &clf_option_table[i];
        if (!takes(parser->command, option))
            continue;
        add_spellings(parser, option);
        if (option->letter) {
            *letter++ = option->letter;
            letter = stpcpy(letter, option->value ? ":" : "");
        }
        if (option->initial)
            clf_option_store(option, option->initial, parser->options, error);
    }
    add_name(parser, (struct option){0});
}

/* `word` is the argument that holds the option, perhaps among other letters. */
static void refuse_unknown(const struct clf_command *command, const char *word, int letter,
                           struct clf_error *error)
{
    if (letter > 0 && word[1] != '-' && word[2])
        clf_fail(error, "bad_usage", "unknown option '-%c' in '%.100s'; see `clearfiber %s --help`",
                 letter, word, command->name);
    else
        clf_fail(error, "bad_usage", "unknown option '%.100s'; see `clearfiber %s --help`", word,
                 command->name);
}

static void refuse_missing_value(const struct clf_command *command, const char *word,
                                 const struct clf_option *option, struct clf_error *error)
{
    char *expected = clf_option_expects(option);
    if (command->id == CLF_CHECK) /* as its JSON has always given the reason */
        clf_fail(error, "bad_usage", "%.100s needs a value", word);
    else
        clf_fail(error, "bad_usage", "a value must follow '%.100s'%s%s; see `clearfiber %s --help`",
                 word, expected ? ", which takes " : "", expected ? expected : "", command->name);
    free(expected);
}

static void add_operand(const struct parser *parser, const char *word, struct clf_error *error)
{
    const struct clf_command *command = parser->command;
    if (!command->admit_operand || command->admit_operand(parser->options, word, error))
        clf_texts_add(&parser->options->operands, word);
}

/* Acts on what getopt_long found in the argument `word`. */
static void apply(const struct parser *parser, int code, const char *word, struct clf_error *error)
{
    const struct clf_command *command = parser->command;
    if (code == '?') {
        refuse_unknown(command, word, optopt, error);
    } else if (code == ':') {
        refuse_missing_value(command, word, option_of(command, optopt), error);
    } else if (code != OPERAND) {
        const struct clf_option *option = option_of(command, code);
        clf_option_store(option, optarg, parser->options, error);
        if (option->is_for_recording)
            parser->options->recording_option = option->name;
    } else if (strcmp(word, "-") == 0 && !command->reads_standard_input) {
        refuse_unknown(command, word, 0, error);
    } else {
        add_operand(parser, word, error);
    }
}

static void parse(const struct parser *parser, int argc, char **argv, struct clf_error *error)
{
    struct clf_options *options = parser->options;
    enum clf_operands operands = parser->command->operands;
    /* Cut off first, so that an option that lacks its value cannot take the -- for one. */
    for (int i = 1; operands == CLF_FILE_OR_PROGRAM && i < argc; i++) {
        if (strcmp(argv[i], "--") == 0) {
            options->record.command = argv + i + 1;
            argc = i;
        }
    }
    struct clf_error later; /* takes the mistakes after the first */
    for (int code, at = 1;
         (code = getopt_long(argc, argv, parser->letters, parser->names, NULL)) != -1;
         at = optind) {
        apply(parser, code, argv[at], error->code ? &later : error);
        if (operands == CLF_PROGRAM && options->help)
            return; /* what follows may be meant for the program */
    }
    if (operands == CLF_PROGRAM)
        options->record.command = optind < argc ? argv + optind : NULL;
    else
        for (int i = optind; i < argc; i++)
            add_operand(parser, argv[i], error->code ? &later : error);
}

bool clf_options_init(struct clf_options *options, const struct clf_command *command, int argc,
                      char **argv, struct clf_error *error)
{
    *options = (struct clf_options){.mode = CLF_MODE_ANY, .fail_above = -1};
    struct parser parser = {.command = command, .options = options};
    select_rows(&parser, error);
    parse(&parser, argc, argv, error);
    free(parser.names);
    clf_intern_deinit(&parser.spellings);
    options->policy.search = &options->analysis.search;
    options->analysis.search.roots = options->roots.items;
    options->analysis.search.root_count = options->roots.count;
    options->analysis.search.debug_directories = options->debug_directories.items;
    options->analysis.search.debug_directory_count = options->debug_directories.count;
    return !error->code;
}

void clf_options_deinit(struct clf_options *options)
{
    free(options->operands.items);
    free(options->roots.items);
    free(options->record.pids.items);
    free(options->record.events.items);
    free(options->debug_directories.items);
    free(options->source_maps.items);
    clf_filter_deinit(&options->analysis.view.filter);
}

static void write_option_help(const struct clf_option *option, FILE *stream)
{
    int column = fprintf(stream, "  ");
    if (option->letter)
        column += fprintf(stream, "-%c, ", option->letter);
    column += fprintf(stream, "--%s", option->name);
    if (option->value)
        column += fprintf(stream, " %s", option->value);
    if (column + 2 > HELP_COLUMN) {
        fputc('\n', stream);
        column = 0;
    }
    for (const char *line = option->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        fprintf(stream, "%*s%.*s\n", HELP_COLUMN - column, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void clf_write_help(const struct clf_command *command, FILE *stream)
{
    fputs(command->help_before_options, stream);
    for (size_t i = 0; i < clf_option_count; i++) {
        const struct clf_option *row = &clf_option_table[i];
        if (!(row->commands & command->id))
            continue;
        if (row->name)
            write_option_help(row, stream);
        else
            fprintf(stream, "%s\n", row->help);
    }
    fputs(command->help_after_options, stream);
}
