clf_add_test(cxx SOURCES main.cc fibers_test.cc waits_test.cc LIBRARIES clearfiber test_support
             LABELS unit)
target_compile_options(test_cxx PRIVATE -g1) # full debug information doubles the time to compile
if(CMAKE_CROSSCOMPILING)
    return()
endif()

# These compile as they run, so that the other builds of the tree need not.
function(add_dialect_test name)
    clf_register_test(cxx_${name} LABELS cxx
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/dialect.sh ${CLF_ARCH} $<TARGET_FILE:clearfiber_shared> ${ARGN})
endfunction()

add_dialect_test(gcc_17_asan g++ c++17 address,undefined)
add_dialect_test(gcc_20_tsan g++ c++20 thread)
add_dialect_test(gcc_23 g++ c++23)
add_dialect_test(clang_17 clang++ c++17)
add_dialect_test(clang_20 clang++ c++20)
add_dialect_test(clang_23 clang++ c++2b)
