clf_add_test(observe SOURCES main.c control_test.c counters_test.c labels/labels_test.c
             LIBRARIES clearfiber clearfiber_internals test_support LABELS unit)
clf_add_test(observe_trace SOURCES trace/trace_test.c
             LIBRARIES clearfiber clearfiber_internals test_support LABELS unit)
add_subdirectory(cfi)

if(CLEARFIBER_PROFILER AND NOT CLEARFIBER_TEST_GUEST)
    clf_add_test(observe_waits SOURCES waits/waits_test.c LIBRARIES clearfiber test_support)
    target_compile_options(test_observe_waits PRIVATE -fno-optimize-sibling-calls)
    target_compile_definitions(test_observe_waits PRIVATE CLI="$<TARGET_FILE:clearfiber_cli>")
    add_dependencies(test_observe_waits clearfiber_cli)
endif()
