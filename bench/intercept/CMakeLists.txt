pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)

# Not named bench_*, which ci/bench would run. The peers do not link the hooks.
add_executable(peer_redis_client redis_client.c)
target_link_libraries(peer_redis_client PRIVATE clearfiber_shared PkgConfig::HIREDIS bench_harness)
add_executable(intercepted_redis_client redis_client.c)
target_link_libraries(intercepted_redis_client PRIVATE
    clearfiber_intercept_shared PkgConfig::HIREDIS bench_harness)
target_compile_definitions(intercepted_redis_client PRIVATE INTERCEPTS)

clf_add_bench(intercept SOURCES main.c ${PROJECT_SOURCE_DIR}/tests/support/server.c
              LIBRARIES clearfiber_intercept_shared)
add_dependencies(bench_intercept peer_redis_client intercepted_redis_client)
target_include_directories(bench_intercept PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(bench_intercept PRIVATE
    OUR_CLIENT="$<TARGET_FILE:intercepted_redis_client>"
    PEER_CLIENT="$<TARGET_FILE:peer_redis_client>")
