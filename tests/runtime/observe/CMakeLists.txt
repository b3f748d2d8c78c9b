clf_add_test(observe SOURCES main.c control_test.c counters_test.c memory_test.c
             labels/labels_test.c
             LIBRARIES clearfiber clearfiber_internals test_support LABELS unit)
clf_add_test(observe_trace SOURCES trace/trace_test.c
             LIBRARIES clearfiber clearfiber_internals test_support LABELS unit)
clf_add_test(observe_delays SOURCES delays_test.c LIBRARIES clearfiber test_support LABELS scale)
target_link_options(test_observe_delays PRIVATE LINKER:--wrap=clock_gettime)
add_subdirectory(cfi)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CROSSCOMPILING)
    add_executable(metrics_subject metrics_subject.c)
    target_link_libraries(metrics_subject PRIVATE clearfiber test_support PkgConfig::CMOCKA)
    clf_register_test(observe_metrics LABELS examples
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/metrics_test.py $<TARGET_FILE:metrics_subject>
                $<TARGET_FILE:example_http_server>)
endif()

if(CLEARFIBER_PROFILER AND NOT CLEARFIBER_TEST_GUEST)
    clf_add_test(observe_waits SOURCES waits/waits_test.c LIBRARIES clearfiber test_support)
    target_compile_options(test_observe_waits PRIVATE -fno-optimize-sibling-calls)
    target_compile_definitions(test_observe_waits PRIVATE CLI="$<TARGET_FILE:clearfiber_cli>")
    add_dependencies(test_observe_waits clearfiber_cli)
endif()
