#include "chain.h"

#include <string.h>

/* A position in a chain is a pointer to one of its words, or to its end. */
static const char *next_word(const char *word)
{
    word += strcspn(word, " ");
    return word + strspn(word, " ");
}

static bool word_is(const char *word, const char *name)
{
    size_t length = strlen(name);
    return strncmp(word, name, length) == 0 && (word[length] == ' ' || word[length] == '\0');
}

static const char *skip_star(const char *word)
{
    return *word == '*' ? next_word(word) : word;
}

bool chains_name(const struct chain *chains, const char *function)
{
    for (; chains->text; chains++) {
        for (const char *word = chains->text; *word; word = next_word(word)) {
            if (word_is(word, function))
                return true;
        }
    }
    return false;
}

/* The position after one more frame, or NULL if the chain has no such call. */
static const char *advance(const struct chain *chains, const char *word, const char *frame)
{
    if (word_is(skip_star(word), frame))
        return next_word(skip_star(word));
    bool starred = *word == '*' && strcmp(frame, UNKNOWN) != 0 && !chains_name(chains, frame);
    return starred ? word : NULL;
}

/* The position after all of a stack, walked from `word`, or NULL. */
static const char *follow(const struct chain *chains, const char *word, struct stack stack)
{
    for (size_t i = stack.depth - 1; i > 0 && word; i--)
        word = advance(chains, word, stack.frames[i]);
    if (!word)
        return NULL;
    const char *end = advance(chains, word, stack.frames[0]);
    if (!end && stack.may_omit_caller)
        end = advance(chains, next_word(skip_star(word)), stack.frames[0]);
    return end;
}

/* Whether the stack holds the chain's first function. */
static bool reaches_root(const struct chain *chain, struct stack stack)
{
    for (size_t i = 0; i < stack.depth; i++) {
        if (word_is(skip_star(chain->text), stack.frames[i]))
            return true;
    }
    return false;
}

enum chain_match chain_match(const struct chain *chains, const struct chain *chain,
                             struct stack stack)
{
    const char *end = reaches_root(chain, stack) ? follow(chains, chain->text, stack) : NULL;
    if (end) {
        bool in_last_star = strcmp(end, "*") == 0 && !chains_name(chains, stack.frames[0]);
        return !*end || in_last_star ? CHAIN_WHOLE : CHAIN_START;
    }

    /* perf ends a walk that fails with one bogus frame. */
    if (stack.depth > 0 && strcmp(stack.frames[stack.depth - 1], UNKNOWN) == 0)
        stack.depth--;
    if (stack.depth == 0)
        return CHAIN_FRAGMENT;
    for (const char *word = next_word(skip_star(chain->text)); *word; word = next_word(word)) {
        if (follow(chains, word, stack))
            return CHAIN_FRAGMENT;
    }
    return CHAIN_DIFFERS;
}

enum chain_match chains_match(const struct chain *chains, struct stack stack)
{
    enum chain_match best = CHAIN_DIFFERS;
    for (const struct chain *chain = chains; chain->text; chain++) {
        enum chain_match match = chain_match(chains, chain, stack);
        best = match > best ? match : best;
    }
    return best;
}
