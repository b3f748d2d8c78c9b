/* Compares a sampled stack with the call chains that a program can really be in.
 *
 * A chain lists functions from the root inward, with a space between. `*` stands
 * for any number of frames that no chain names: the library's insides, and libc.
 * A true stack is the start of some chain. */
#ifndef CLF_TEST_CHAIN_H
#define CLF_TEST_CHAIN_H

#include <stdbool.h>
#include <stddef.h>

/* perf's name for an address that it cannot name. No `*` stands for it. */
#define UNKNOWN "[unknown]"

/* An array of these ends with a zeroed one. */
struct chain {
    const char *text;
    unsigned min_percent; /* of samples, which must show the whole chain */
};

struct stack {
    const char *const *frames; /* leaf first */
    size_t depth;
    bool may_omit_caller; /* the leaf's, as a frame-pointer walk does in a prologue */
};

enum chain_match {
    CHAIN_DIFFERS,
    CHAIN_FRAGMENT, /* true calls, but the root is missing */
    CHAIN_START,
    CHAIN_WHOLE,
};

bool chains_name(const struct chain *chains, const char *function);

/* `chain` is one of `chains`. */
enum chain_match chain_match(const struct chain *chains, const struct chain *chain,
                             struct stack stack);

/* The best match with any of them. */
enum chain_match chains_match(const struct chain *chains, struct stack stack);

#endif
