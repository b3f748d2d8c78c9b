# `ci/test fuzz` sets CLEARFIBER_FUZZ. Any other build only compiles the targets, which keeps them
# current and linted.
option(CLEARFIBER_FUZZ "Link the fuzz targets with libFuzzer" OFF)
mark_as_advanced(CLEARFIBER_FUZZ)
if(CLEARFIBER_FUZZ)
    # Only the profiler and what links it: the programs that tests record stay as they are.
    set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
    target_compile_options(clearfiber_profiler PUBLIC ${sanitizers})
    target_link_options(clearfiber_profiler PUBLIC ${sanitizers})
endif()

add_library(fuzz_support STATIC fuzz.c)
target_link_libraries(fuzz_support PUBLIC clearfiber_profiler)

# clf_add_fuzzer(NAME SEEDS TEST)
# Builds NAME_fuzz.c as fuzz_NAME. The program test_TEST gives it seeds: when $CLEARFIBER_SEEDS is
# set, it leaves the inputs that it generates in the directory $CLEARFIBER_SEEDS/NAME, which exists.
function(clf_add_fuzzer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "SEEDS" "")
    if(CLEARFIBER_FUZZ)
        add_executable(fuzz_${name} ${name}_fuzz.c)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
        file(APPEND ${PROJECT_BINARY_DIR}/fuzzers.txt "${name} ${arg_SEEDS}\n")
    else()
        add_library(fuzz_${name} OBJECT ${name}_fuzz.c)
    endif()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
endfunction()
file(REMOVE ${PROJECT_BINARY_DIR}/fuzzers.txt)

clf_add_fuzzer(script_text SEEDS profiler_script_fields)
clf_add_fuzzer(folded SEEDS profiler_inputs)
clf_add_fuzzer(pprof SEEDS profiler_inputs)
clf_add_fuzzer(gperftools SEEDS profiler_inputs)
clf_add_fuzzer(perf_script SEEDS profiler_inputs)
clf_add_fuzzer(kallsyms SEEDS profiler_symbol_text)
clf_add_fuzzer(line_table SEEDS profiler_symbol_text)
clf_add_fuzzer(perf_map SEEDS profiler_symbol_text)
clf_add_fuzzer(flight SEEDS profiler_flight_file)
clf_add_fuzzer(perf_data SEEDS profiler_perf_data)
