clf_add_test(stack_pool SOURCES pool_test.c LIBRARIES clearfiber clearfiber_internals test_support
             LABELS unit)
