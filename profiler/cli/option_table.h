/* What a row of the table of options can say. */
#ifndef CLF_CLI_OPTION_TABLE_H
#define CLF_CLI_OPTION_TABLE_H

#include "cli/options.h"

/* Each kind gives the type of the field that it fills. A list gains an item each time that its
 * option is given; any other field keeps the last value. */
enum clf_value_kind {
    CLF_VALUE_NONE,       /* bool, set by the option alone */
    CLF_VALUE_TEXT,       /* const char *, or a list of them */
    CLF_VALUE_FILE,       /* likewise; it must exist */
    CLF_VALUE_DIRECTORY,  /* likewise */
    CLF_VALUE_DIGITS,     /* an integer, or a list of texts; in range, and in decimal digits */
    CLF_VALUE_WHOLE,      /* an integer; in range, and in any notation, such as 1e3 */
    CLF_VALUE_PIDS,       /* struct clf_pids; such integers, with commas between them */
    CLF_VALUE_NUMBER,     /* double; in range */
    CLF_VALUE_CHOICE,     /* an enum or bool: the index of the word among `choices` */
    CLF_VALUE_PATTERN,    /* struct clf_patterns */
    CLF_VALUE_TIME_RANGE, /* struct clf_reading; both ends in range */
};

struct clf_option {
    unsigned commands;     /* those that take it and list it in their help */
    const char *name;      /* NULL in a row that is only a heading of the help */
    const char *value;     /* what the help calls its value, or NULL if it takes none */
    const char *help;      /* lines of at most 76 columns */
    char letter;           /* of its short form, or 0 */
    unsigned unlisted;     /* further commands that parse it, without listing it */
    const char *initial;   /* the default, as it would be typed; or NULL for a zeroed field */
    unsigned since;        /* the N of the release 1.N that gave it to these commands */
    bool is_for_recording; /* it makes no sense for a recording that exists already */

    enum clf_value_kind kind;
    size_t offset, size; /* of its field in struct clf_options */
    bool is_list;        /* the field is a struct clf_texts */
    double least, most;
    const char *unit;     /* that may follow a number, or NULL */
    const char *choices;  /* words with a space between each two */
    const char *expected; /* for messages, in place of what the kind and range would say */
};

extern const struct clf_option clf_option_table[];
extern const size_t clf_option_count;

/* Checks `text`, which is NULL for an option without a value, and fills the option's field. */
bool clf_option_store(const struct clf_option *option, const char *text,
                      struct clf_options *options, struct clf_error *error);

/* Returns what the option takes, such as "a directory", for the caller to free; or NULL if any
 * text will do. */
char *clf_option_expects(const struct clf_option *option);

#endif
