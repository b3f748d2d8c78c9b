pkg_check_modules(CLIENTS IMPORTED_TARGET hiredis libpq libcurl openssl>=3 sqlite3)
file(GLOB debians_postgres /usr/lib/postgresql/*/bin)
find_program(INITDB initdb HINTS ${debians_postgres})
find_program(REDIS_SERVER redis-server)
if(NOT CLIENTS_FOUND OR NOT INITDB OR NOT REDIS_SERVER)
    clf_register_test(intercept_clients LABELS clients
                      COMMAND sh -c "echo 'a client or server is missing: run ci/deps test' && exit 77")
    return()
endif()
get_filename_component(postgres_programs ${INITDB} DIRECTORY)

# add_clients_test(NAME MODE [FLAG...])
function(add_clients_test name mode)
    add_executable(test_${name} clients_test.c postgres.c redis.c web.c
                   ${PROJECT_SOURCE_DIR}/tests/support/server.c)
    target_compile_definitions(test_${name} PRIVATE POSTGRES_PROGRAMS="${postgres_programs}")
    target_compile_options(test_${name} PRIVATE ${ARGN})
    target_link_libraries(test_${name} PRIVATE clearfiber_intercept_shared test_support
                          PkgConfig::CLIENTS ${ARGN})
    clf_register_test(${name} COMMAND test_${name} ${mode} LABELS clients)
endfunction()

add_clients_test(intercept_clients "")
if(TARGET clearfiber_sampler)
    target_link_libraries(test_intercept_clients PRIVATE clearfiber_sampler)
    target_compile_definitions(test_intercept_clients PRIVATE HAS_SAMPLER)
    clf_register_test(intercept_clients_sampled COMMAND test_intercept_clients sampled
                      LABELS clients)
endif()

# Only the program is instrumented, as with an installed library.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize|-flto")
    foreach(sanitizer address thread)
        add_clients_test(intercept_clients_${sanitizer} few -fsanitize=${sanitizer})
        set_target_properties(test_intercept_clients_${sanitizer} PROPERTIES
                              EXPORT_COMPILE_COMMANDS OFF)
    endforeach()
endif()
