# add_example(FILE [SUFFIX]) builds example_NAME. Each must be run by a test, since the manual may
# quote it.
function(add_example file)
    cmake_path(GET file STEM name)
    string(APPEND name "${ARGN}")
    add_executable(example_${name} ${file})
    target_link_libraries(example_${name} PRIVATE clearfiber)
    if(TARGET docs_samples)
        set_property(TARGET docs_samples APPEND PROPERTY FILES docs/examples/${file})
    endif()
endfunction()

add_example(checksum.c) # tests/runtime/io runs this, and the next
add_example(http_server.c)
add_example(fan_out.c)
add_example(first_server.c)
add_example(pipeline.c)
add_example(slow_server.c) # tests/profiler/trace runs this
add_example(trouble.c)
if(TARGET clearfiber_sampler)
    target_link_libraries(example_trouble PRIVATE clearfiber_sampler)
    target_compile_definitions(example_trouble PRIVATE WITH_SAMPLER)
endif()

if(NOT BUILD_TESTING)
    return()
endif()

enable_language(CXX) # which only the tests may ask for
add_example(first_server.cc _cxx)
add_example(ported.cc)
add_example(tour.cc)

# test_example(NAME COMMAND...)
function(test_example name)
    clf_register_test(example_${name} LABELS examples COMMAND ${ARGN})
endfunction()

set(expect ${PROJECT_SOURCE_DIR}/tests/tools/expect.sh)
set(trouble $<TARGET_FILE:example_trouble>)
test_example(fan_out ${expect} says "^78498 primes" $<TARGET_FILE:example_fan_out>)
test_example(pipeline ${expect} says "below 1000000 is 492113 to 492227"
             $<TARGET_FILE:example_pipeline> 1000000)
test_example(tour ${expect} says "^11 letters replica 2 is full GET / hello $"
             $<TARGET_FILE:example_tour>)
set(both_print "^0 1 1 2 3 5 8 13 21 34 3 2 1 385 late unchanged $")
test_example(ported ${expect} says ${both_print} $<TARGET_FILE:example_ported>)
if(TARGET docs_unported)
    test_example(unported ${expect} says ${both_print} $<TARGET_FILE:docs_unported>)
else()
    test_example(unported sh -c "echo 'Skipped: it needs CLEARFIBER_BENCH, for Boost' && exit 77")
endif()
foreach(server first_server first_server_cxx)
    test_example(${server} ${PROJECT_SOURCE_DIR}/tests/docs/first_server_test.py
                 $<TARGET_FILE:example_${server}>)
endforeach()
test_example(stall ${expect} says "GET /report. has held worker 0" ${trouble} stall)
test_example(deadlock ${expect} says "Deadlock:.*held by fiber [0-9]+ .right" ${trouble} deadlock)
test_example(overflow ${expect} fails "stack overflow in fiber .parser.*parse_list"
             sh -c "ulimit -c 0 && exec \"$0\" overflow" ${trouble})

# test_profile(SCENE PATTERN): the scene writes a profile, whose report matches.
function(test_profile scene pattern)
    if(TARGET clearfiber_cli)
        test_example(${scene} ${expect} says ${pattern}
                     sh -c "\"$0\" $2 $2.pprof && \"$1\" report $2.pprof"
                     ${trouble} $<TARGET_FILE:clearfiber_cli> ${scene})
    else()
        test_example(${scene} ${trouble} ${scene} ${scene}.pprof)
    endif()
endfunction()

test_profile(waits "mutex.*update_cache")
if(TARGET clearfiber_sampler)
    test_profile(sample "profile_cpu")
endif()

if(TARGET clearfiber_cli AND TARGET clearfiber_sampler AND NOT CMAKE_CROSSCOMPILING)
    set(recipes ${PROJECT_SOURCE_DIR}/tests/docs/recipes_test.py
        ${PROJECT_SOURCE_DIR}/docs/recipes.md $<TARGET_FILE_DIR:clearfiber_cli>)
    clf_register_test(recipes LABELS examples perf COMMAND ${recipes} user)
    clf_register_test(recipes_as_root LABELS examples perf root COMMAND ${recipes} root)
endif()

set_property(TARGET docs_samples APPEND PROPERTY FILES
             docs/examples/service.c docs/examples/service_pool.h docs/examples/service_tls.h)
if(TARGET clearfiber_intercept_shared AND NOT CMAKE_CROSSCOMPILING)
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(SERVICE_LIBRARIES QUIET IMPORTED_TARGET openssl hiredis)
    if(SERVICE_LIBRARIES_FOUND)
        add_executable(example_service service.c)
        target_link_libraries(example_service PRIVATE
                              clearfiber_intercept_shared PkgConfig::SERVICE_LIBRARIES)
        test_example(service ${PROJECT_SOURCE_DIR}/tests/docs/service_test.py
                     $<TARGET_FILE:example_service>)
    else()
        test_example(service sh -c "echo 'Skipped: it needs OpenSSL and hiredis' && exit 77")
    endif()
endif()
