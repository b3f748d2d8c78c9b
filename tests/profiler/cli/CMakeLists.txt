clf_add_test(profiler_launches SOURCES launches_test.c
             LIBRARIES check_test_support clearfiber_profiler LABELS perf)
clf_add_test(profiler_recording SOURCES recording_test.c LIBRARIES check_test_support LABELS perf)
clf_add_test(profiler_usage SOURCES usage_test.c LIBRARIES check_test_support)
