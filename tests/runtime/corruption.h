/* For tests that corrupt one of the library's structures, and expect its validator to abort.
 *
 * A test file lists its cases in a macro, as X(name, "message", statements). The statements build a
 * sound structure, corrupt it, and end in an ordinary operation, which shows that the operation
 * calls the validator. DEFINE_CORRUPTION makes each a test that runs in a child process. */
#ifndef CLF_TEST_CORRUPTION_H
#define CLF_TEST_CORRUPTION_H

#include "support/child.h"
#include "support/test.h"

#define DEFINE_CORRUPTION(name, message, ...)      \
    static void corrupt_##name(void)               \
    {                                              \
        __VA_ARGS__;                               \
    }                                              \
    TEST(name)                                     \
    {                                              \
        child_must_abort(corrupt_##name, message); \
    }
#define LIST_CORRUPTION(name, ...) cmocka_unit_test(name),

#endif
