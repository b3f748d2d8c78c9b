set(cli ${PROJECT_SOURCE_DIR}/profiler/cli)
clf_add_test(profiler_abbreviations
             SOURCES abbreviations_test.c ${cli}/options.c ${cli}/option_values.c
             LIBRARIES clearfiber_profiler)
clf_add_test(profiler_launches SOURCES launches_test.c
             LIBRARIES check_test_support clearfiber_profiler LABELS perf)
clf_add_test(profiler_recording SOURCES recording_test.c LIBRARIES check_test_support LABELS perf)
clf_add_test(profiler_usage SOURCES usage_test.c LIBRARIES check_test_support)
