clf_add_test(watchdog SOURCES main.c capture_test.c dump_test.c watchdog_test.c scenarios_test.c
             LIBRARIES clearfiber clearfiber_internals test_support LABELS unit)
target_link_options(test_watchdog PRIVATE LINKER:--wrap=write)
clf_register_test(watchdog_scenarios COMMAND test_watchdog scenarios)

# Sanitizers cannot be linked statically, and a static C library may have no landing pads.
if(NOT "${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS}" MATCHES "-fsanitize" AND NOT CLEARFIBER_TEST_BTI)
    add_executable(test_watchdog_throwing throwing.cc)
    target_link_libraries(test_watchdog_throwing PRIVATE clearfiber)
    target_link_options(test_watchdog_throwing PRIVATE -static)
    clf_register_test(watchdog_throwing COMMAND test_watchdog_throwing)
endif()

if(TARGET clearfiber_intercept_shared AND NOT CMAKE_CROSSCOMPILING)
    clf_add_test(watchdog_uncaught SOURCES uncaught_test.c
                 LIBRARIES clearfiber_intercept_shared test_support LABELS unit)
endif()
