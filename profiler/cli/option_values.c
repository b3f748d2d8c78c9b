/* Checks an option's value as its row demands, and stores it. */
#include "cli/option_table.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *clf_option_expects(const struct clf_option *option)
{
    if (option->expected)
        return clf_format("%s", option->expected);
    switch (option->kind) {
    case CLF_VALUE_FILE:
        return clf_format("a file");
    case CLF_VALUE_DIRECTORY:
        return clf_format("a directory");
    case CLF_VALUE_DIGITS:
    case CLF_VALUE_WHOLE:
    case CLF_VALUE_PIDS:
        return clf_format("a whole number from %.10g to %.10g", option->least, option->most);
    case CLF_VALUE_NUMBER:
        return clf_format("a number from %.10g to %.10g", option->least, option->most);
    case CLF_VALUE_CHOICE:
        return clf_format("one of: %s", option->choices);
    case CLF_VALUE_TIME_RANGE:
        return clf_format("FROM,UNTIL in seconds, such as 2,5.5");
    default:
        return NULL;
    }
}

static bool refuse(const struct clf_option *option, const char *text, struct clf_error *error)
{
    char *expected = clf_option_expects(option);
    if (option->kind == CLF_VALUE_FILE || option->kind == CLF_VALUE_DIRECTORY)
        clf_fail(error, "bad_usage", "--%s takes %s, and '%.500s' is not one", option->name,
                 expected, text);
    else /* after a list, a comma would seem to continue it */
        clf_fail(error, "bad_usage", "--%s takes %s%s not '%.100s'", option->name, expected,
                 strpbrk(expected, ":,") && !option->expected ? ";" : ",", text);
    free(expected);
    return false;
}

static bool exists(const char *path, bool is_directory)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) == is_directory;
}

static bool read_number(const struct clf_option *option, const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && (!*end || (option->unit && strcmp(end, option->unit) == 0)) &&
           *number >= option->least && *number <= option->most;
}

static bool read_integer(const struct clf_option *option, const char *text, uint64_t *integer)
{
    double number;
    if (!read_number(option, text, &number) ||
        (option->kind == CLF_VALUE_DIGITS && text[strspn(text, "0123456789")]))
        return false;
    *integer = (uint64_t)number;
    return (double)*integer == number;
}

static bool read_choice(const char *choices, const char *text, uint64_t *index)
{
    for (*index = 0; *choices; ++*index) {
        size_t length = strcspn(choices, " ");
        if (strlen(text) == length && strncmp(text, choices, length) == 0)
            return true;
        choices += length + (choices[length] == ' ');
    }
    return false;
}

/* An empty text leaves *nanoseconds as it is. */
static bool read_time(const struct clf_option *option, const char *text, uint64_t *nanoseconds)
{
    double seconds;
    if (!*text)
        return true;
    if (!read_number(option, text, &seconds))
        return false;
    *nanoseconds = (uint64_t)(1e9 * seconds + 0.5);
    return true;
}

static bool read_time_range(const struct clf_option *option, const char *text,
                            struct clf_reading *reading)
{
    char *until = clf_format("%s", text), *from = strsep(&until, ",");
    *reading = (struct clf_reading){.by_time = true, .until = UINT64_MAX};
    bool is_valid = until && read_time(option, from, &reading->from) &&
                    read_time(option, until, &reading->until) && reading->from < reading->until;
    free(from);
    return is_valid;
}

static bool store_text(const struct clf_option *option, const char *text, void *field)
{
    if (option->is_list)
        clf_texts_add(field, text);
    else
        *(const char **)field = text;
    return true;
}

/* Into a field of any width. The low bytes come first, on both of our architectures. */
static bool store_integer(const struct clf_option *option, uint64_t integer, void *field)
{
    memcpy(field, &integer, option->size);
    return true;
}

static bool store_pids(const struct clf_option *option, const char *text, struct clf_pids *pids)
{
    char *list = clf_format("%s", text), *rest = list;
    bool is_valid = true;
    for (uint64_t pid; is_valid && rest;)
        if ((is_valid = read_integer(option, strsep(&rest, ","), &pid)) &&
            !clf_pids_has(pids, (pid_t)pid))
            clf_pids_add(pids, (pid_t)pid);
    free(list);
    return is_valid;
}

bool clf_option_store(const struct clf_option *option, const char *text,
                      struct clf_options *options, struct clf_error *error)
{
    void *field = (char *)options + option->offset;
    uint64_t integer;
    bool stored = false;
    switch (option->kind) {
    case CLF_VALUE_NONE:
        return store_integer(option, true, field);
    case CLF_VALUE_TEXT:
        return store_text(option, text, field);
    case CLF_VALUE_PATTERN:
        clf_patterns_add(field, text);
        return true;
    case CLF_VALUE_FILE:
    case CLF_VALUE_DIRECTORY:
        stored =
            exists(text, option->kind == CLF_VALUE_DIRECTORY) && store_text(option, text, field);
        break;
    case CLF_VALUE_DIGITS:
    case CLF_VALUE_WHOLE:
        stored = read_integer(option, text, &integer) &&
                 (option->is_list ? store_text(option, text, field)
                                  : store_integer(option, integer, field));
        break;
    case CLF_VALUE_PIDS:
        stored = store_pids(option, text, field);
        break;
    case CLF_VALUE_NUMBER:
        stored = read_number(option, text, field);
        break;
    case CLF_VALUE_CHOICE:
        stored =
            read_choice(option->choices, text, &integer) && store_integer(option, integer, field);
        break;
    case CLF_VALUE_TIME_RANGE:
        stored = read_time_range(option, text, field);
        break;
    }
    return stored || refuse(option, text, error);
}
