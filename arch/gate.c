/* Each thread's gate starts closed: see struct clf_thread_gate. */
#include "block.h"

static const uintptr_t not_yet_known[2] = {1, 1};

CLF_THREAD_LOCAL struct clf_thread_gate clf__thread_gate = {not_yet_known, INTPTR_MAX};
