pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

add_library(perf_data_generator STATIC generate.c)
target_link_libraries(perf_data_generator
    PUBLIC check_test_support clearfiber_profiler PkgConfig::ZSTD)

clf_add_test(profiler_perf_data SOURCES generated_test.c damage_test.c events_test.c header_test.c
             LIBRARIES perf_data_generator)
clf_add_test(profiler_perf_converter SOURCES converter_test.c
             LIBRARIES check_test_support clearfiber_profiler)
clf_add_test(profiler_perf_data_real SOURCES real_test.c LIBRARIES check_test_support LABELS perf)
clf_add_test(profiler_perf_data_corpus SOURCES corpus_test.c
             LIBRARIES check_test_support clearfiber_profiler LABELS corpus)
target_compile_definitions(test_profiler_perf_data_corpus PRIVATE
    CORPUS_DIRECTORY="${PROJECT_SOURCE_DIR}/../shared/corpus")
