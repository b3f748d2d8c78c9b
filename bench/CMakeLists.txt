enable_language(CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED COMPONENTS context)

add_library(bench_harness STATIC harness.c process.c)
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

# Where Go is installed, builds SOURCE and gives bench_SUITE its path as GO_PEER.
find_program(GO go)
function(clf_add_go_peer suite source)
    if(GO)
        set(peer ${CMAKE_CURRENT_BINARY_DIR}/go_peer)
        add_custom_command(OUTPUT ${peer} DEPENDS ${source} VERBATIM
            COMMAND ${CMAKE_COMMAND} -E env GOCACHE=${PROJECT_BINARY_DIR}/go-cache CGO_ENABLED=0
                    ${GO} build -o ${peer} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
        target_sources(bench_${suite} PRIVATE ${peer})
        target_compile_definitions(bench_${suite} PRIVATE GO_PEER="${peer}")
    endif()
endfunction()

add_subdirectory(coro)
if(TARGET clearfiber_context)
    add_subdirectory(context)
endif()
if(NOT CMAKE_CROSSCOMPILING) # emulated times mean nothing
    add_subdirectory(sched)
    add_subdirectory(cxx)
    add_subdirectory(io)
    add_subdirectory(latency)
    add_subdirectory(memory)
    if(TARGET clearfiber_intercept)
        add_subdirectory(intercept)
    endif()
    if(TARGET clearfiber_sampler)
        add_subdirectory(sampler)
    endif()
    if(CLEARFIBER_PROFILER)
        add_subdirectory(report)
    endif()
endif()
