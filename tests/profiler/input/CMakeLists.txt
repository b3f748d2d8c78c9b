add_library(inputs_test_support STATIC reading.c)
target_link_libraries(inputs_test_support PUBLIC clearfiber_profiler PkgConfig::CMOCKA)

add_executable(inputs_spin spin.c)
target_compile_options(inputs_spin PRIVATE -O1 -g ${CLF_FRAME_POINTER_FLAGS})

clf_add_test(profiler_inputs SOURCES formats_test.c LIBRARIES inputs_test_support z)
clf_add_test(profiler_script_fields SOURCES script_fields_test.c LIBRARIES inputs_test_support)
clf_add_test(profiler_inputs_real SOURCES real_test.c
    LIBRARIES inputs_test_support check_test_support LABELS perf)
target_compile_definitions(test_profiler_inputs_real PRIVATE SPIN="$<TARGET_FILE:inputs_spin>")
add_dependencies(test_profiler_inputs_real inputs_spin)
clf_add_test(profiler_inputs_corpus SOURCES corpus_test.c LIBRARIES inputs_test_support LABELS corpus)
target_compile_definitions(test_profiler_inputs_corpus PRIVATE
    CORPUS="${PROJECT_SOURCE_DIR}/../shared/corpus")

add_subdirectory(perf)
