/* Reads a report back into each function's weights, sharing no code with the writers. */
#ifndef CLF_TEST_READ_BACK_H
#define CLF_TEST_READ_BACK_H

#include "profiler/support/command.h"

#define FUNCTIONS_MAX 256

struct totals {
    struct function_totals {
        char name[512]; /* with escapes undone */
        uint64_t self, total;
    } functions[FUNCTIONS_MAX];
    size_t count;
    uint64_t grand;
};

/* Adds the function if it is new. */
struct function_totals *totals_of(struct totals *totals, const char *name);

/* Counts one stack, root first, in the plainest way. */
void count_stack(struct totals *totals, const char *const *names, size_t depth, uint64_t weight);

/* With `explain`, prints what differs. */
bool totals_agree(struct totals *expected, struct totals *found, bool explain);

/* Undoes each \xNN, in place. */
char *unescape(char *name);

/* Each cuts up `text`. */
typedef void reader(char *text, struct totals *totals);
reader read_text, read_json, read_folded, read_svg, read_callgrind, read_dot;

/* What other people's tools print: `go tool pprof -top`; callgrind_annotate, without and then with
 * --inclusive; and `dot -Tjson`. */
reader read_pprof_top, read_annotation, read_drawing;

/* Runs a script that must succeed, and returns its output, which lasts until the next run. */
const char *output_of(const char *script);

int run_format_tests(void);
int run_command_tests(void);
int run_fitting_tests(void);

#endif
