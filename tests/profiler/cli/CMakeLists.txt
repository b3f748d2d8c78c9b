set(cli ${PROJECT_SOURCE_DIR}/profiler/cli)
clf_add_test(profiler_abbreviations
             SOURCES abbreviations_test.c ${cli}/options.c ${cli}/option_values.c
             LIBRARIES clearfiber_profiler)
clf_add_test(profiler_launches SOURCES launches_test.c
             LIBRARIES check_test_support clearfiber_profiler LABELS perf)
clf_add_test(profiler_recording SOURCES recording_test.c LIBRARIES check_test_support LABELS perf)
clf_add_test(profiler_usage SOURCES usage_test.c LIBRARIES check_test_support)
clf_add_test(profiler_fix_stacks SOURCES fix_stacks_test.c LIBRARIES check_test_support LABELS perf)
target_compile_definitions(test_profiler_fix_stacks PRIVATE COMPILER="${CMAKE_C_COMPILER}"
    SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/../fixtures"
    LIBRARY="$<TARGET_SONAME_FILE:clearfiber_context_shared>")
