enable_language(CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED COMPONENTS context)

add_library(bench_harness STATIC harness.c)
target_include_directories(bench_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_harness PRIVATE PkgConfig::JANSSON)

# clf_add_bench(SUITE SOURCES ... LIBRARIES ...) builds bench_SUITE, which ci/bench runs.
# The tests take one turn of each, and look at no time.
function(clf_add_bench suite)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(bench_${suite} ${arg_SOURCES})
    target_link_libraries(bench_${suite} PRIVATE bench_harness ${arg_LIBRARIES})
    if(COMMAND clf_register_test)
        clf_register_test(bench_${suite}_runs COMMAND bench_${suite} --quick LABELS bench)
    endif()
endfunction()

add_subdirectory(coro)
