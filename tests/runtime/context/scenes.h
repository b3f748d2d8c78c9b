/* What the programs that both_ways.sh runs have in common. Each prints what it observes, scene by
 * scene, and knows nothing of libclearfiber-context. */
#ifndef CLF_TEST_CONTEXT_SCENES_H
#define CLF_TEST_CONTEXT_SCENES_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct scene {
    const char *name;
    void (*play)(void);
};

/* Plays each in a process of its own, and prints how that ended. The last has no name. */
int play_scenes(const struct scene *scenes);

/* Given the frame of a context's own function, prints "stack: terminated" if the next frame record
 * is on the same stack and ends the chain, and otherwise "stack: original". */
void print_stack_kind(void *const *frame, const void *stack, unsigned long size);

/* Prints the rounding mode, by what double and long double arithmetic each do. */
void print_rounding(const char *where);

#ifdef __cplusplus
}
#endif
#endif
