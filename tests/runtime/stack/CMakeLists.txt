clf_add_test(stack_pool SOURCES pool_test.c LIBRARIES clearfiber clearfiber_internals test_support
             LABELS unit)
clf_add_test(stack_validators SOURCES validators_test.c LIBRARIES clearfiber_checked test_support
             LABELS unit)
