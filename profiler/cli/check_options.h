/* The command line of `clearfiber check`. */
#ifndef CLF_CLI_CHECK_OPTIONS_H
#define CLF_CLI_CHECK_OPTIONS_H

#include "check/check.h"
#include "record/record.h"

struct clf_check_options {
    bool help;
    bool json;
    bool modes[CLF_MODE_COUNT];
    const char *file; /* NULL to make recordings */
    struct clf_record_options record;
    struct clf_policy policy;
};

extern const char clf_check_help[];

/* `argv[0]` is the subcommand. Even on failure, `json` is set and `options` needs its deinit. */
bool clf_check_options_init(struct clf_check_options *options, int argc, char **argv,
                            struct clf_error *error);
void clf_check_options_deinit(struct clf_check_options *options);

#endif
