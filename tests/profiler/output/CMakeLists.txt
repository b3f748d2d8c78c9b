clf_add_test(profiler_escape SOURCES escape_test.c LIBRARIES clearfiber_profiler)
clf_add_test(profiler_reports SOURCES main.c read_back.c formats_test.c command_test.c
    fitting_test.c LIBRARIES check_test_support clearfiber_profiler)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${FIXTURE_DIRECTORY})
add_fixture(chains SOURCES chains.c)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
clf_add_test(profiler_recorded_reports SOURCES recorded_test.c read_back.c
    LIBRARIES check_test_support clearfiber_profiler LABELS perf)

# It compiles its own programs, in each way that it tests.
if(NOT CMAKE_CROSSCOMPILING)
    clf_register_test(profiler_source COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/source_test
        $<TARGET_FILE_DIR:clearfiber_cli> $<TARGET_FILE_DIR:clearfiber_cli> LABELS perf)
endif()
