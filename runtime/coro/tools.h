/* Tells AddressSanitizer, ThreadSanitizer and Valgrind of stacks and switches.
 *
 * The sanitizers are found by weak symbols at run time, so that one build serves
 * plain and sanitized programs. In a process that one of these tools watches, every
 * switch passes through detour.c, which calls the functions here. */
#ifndef CLF_CORO_TOOLS_H
#define CLF_CORO_TOOLS_H

#include "base/list.h"
#include "block.h"

/* One stack: a coroutine's, or a thread's own. */
struct clf_tool_stack {
    const void *low;
    size_t size;
    union { /* a process has only one of the tools */
        void *asan_fake_stack;
        void *tsan_fiber;
        uintptr_t valgrind_id;
    };
    const void *_Atomic left_at; /* its lowest address in use; NULL while a coroutine runs on it */
};

struct clf_tool_state {
    struct clf_tool_stack stack;
    /* The stacks on which the coroutine and its resumer will continue. If a coroutine nested in
     * this one suspended it, `own` is that nested one's stack. */
    struct clf_tool_stack *own, *resumer;
    struct clf_link for_leak_check;
};

/* Whether any tool watches this process. Aborts under a sanitizer that we cannot support. */
bool clf__tools_present(void);
bool clf__tools_include_valgrind(void);

void clf__tools_add_stack(struct clf_tool_state *state, char *low, char *top, const char *name);
void clf__tools_remove_stack(struct clf_tool_state *state);

/* The last thing before a switch. Returns the stack that is being left. */
struct clf_tool_stack *clf__tools_leave(struct clf_tool_stack *to);

/* The first thing after it. */
void clf__tools_arrive(void);

/* Sets whether pointers in this mapped memory keep heap blocks from counting as leaks. */
void clf__tools_set_leak_root(const void *memory, size_t size, bool is_root);

/* Between true and false, Valgrind lets the thread read the unused part of a stack. */
void clf__tools_overlook_reads(bool overlook);

/* Frames are about to be discarded without returning. */
void clf__tools_before_unwind(void);

#endif
