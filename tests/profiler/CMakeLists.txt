pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
set(FIXTURE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fixtures/bin)
add_subdirectory(fixtures)

add_library(check_test_support STATIC support/command.c)
target_compile_definitions(check_test_support PRIVATE
    CLI_DIRECTORY="$<TARGET_FILE_DIR:clearfiber_cli>" FIXTURE_DIRECTORY="${FIXTURE_DIRECTORY}")
target_link_libraries(check_test_support
    PUBLIC PkgConfig::JANSSON PkgConfig::CMOCKA PRIVATE clearfiber_profiler)
add_dependencies(check_test_support clearfiber_cli check_fixtures)

clf_add_test(profiler_escape SOURCES output/escape_test.c LIBRARIES clearfiber_profiler)
clf_add_test(profiler_machine SOURCES symbols/machine_test.c LIBRARIES clearfiber_profiler)
clf_add_test(profiler_perf_script SOURCES input/perf_script_test.c LIBRARIES clearfiber_profiler)
clf_add_test(profiler_usage SOURCES cli/usage_test.c LIBRARIES check_test_support)
clf_add_test(profiler_recording SOURCES cli/recording_test.c LIBRARIES check_test_support LABELS perf)
clf_add_test(profiler_record SOURCES cli/record_test.c LIBRARIES check_test_support LABELS perf)
clf_add_test(profiler_healthy SOURCES check/healthy_test.c LIBRARIES check_test_support LABELS perf)
if(CLF_ARCH STREQUAL "x86_64")
    clf_add_test(profiler_causes SOURCES check/causes_test.c LIBRARIES check_test_support LABELS perf)
endif()
add_subdirectory(inputs)
add_subdirectory(fuzz)
add_subdirectory(names)
