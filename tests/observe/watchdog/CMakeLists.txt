clf_add_test(watchdog SOURCES main.c capture_test.c watchdog_test.c scenarios_test.c
             LIBRARIES clearfiber clearfiber_internals test_support LABELS unit)
clf_register_test(watchdog_scenarios COMMAND test_watchdog scenarios)
target_compile_definitions(test_watchdog PRIVATE
                           KEEPS_FRAME_POINTERS=$<BOOL:${CLEARFIBER_FRAME_POINTERS}>)
