clf_add_test(profiler_record SOURCES record_test.c LIBRARIES check_test_support LABELS perf)
