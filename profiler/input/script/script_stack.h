/* Builds a sample's stack from its frame lines. Each distinct line is parsed once. */
#ifndef CLF_INPUT_SCRIPT_SCRIPT_STACK_H
#define CLF_INPUT_SCRIPT_SCRIPT_STACK_H

#include "profile/profile.h"

struct clf_script_stack {
    uint32_t depth;   /* so far; the caller may set it to 0 */
    bool has_objects; /* some frame of the input has had one */

    struct clf_profile *profile;
    bool expects_objects;
    struct clf_intern site_lines;
    struct site *sites;
    struct entry *entries;
    uint32_t *frames;
};

void clf_script_stack_init(struct clf_script_stack *stack, struct clf_profile *profile,
                           bool expects_objects);
void clf_script_stack_deinit(struct clf_script_stack *stack);

/* Adds the next frame outward, to a stack below CLF_STACK_DEPTH_MAX. It may overwrite `text`. */
void clf_script_stack_push(struct clf_script_stack *stack, char *text, size_t length);

/* Gives the last frame its source: "file.c:12", or "object[address]" where perf knows none. Either
 * may end in "(inlined)". It may overwrite `text`. */
void clf_script_stack_add_source(struct clf_script_stack *stack, char *text);

/* A frame that lacks an object, among frames that have one, was broken by a message of perf's or by
 * a newline in its name. This makes such frames [unknown], and returns whether there were any. */
bool clf_script_stack_drop_broken(struct clf_script_stack *stack);

/* Adds the frames to the profile, with the event, thread, time and weight of `sample`. */
void clf_script_stack_finish(struct clf_script_stack *stack, struct clf_stack sample);

/* Whether the last frame had a caller in every earlier stack that it was in. */
bool clf_script_stack_lacks_caller(const struct clf_script_stack *stack);

#endif
