find_program(WRK wrk REQUIRED)
pkg_check_modules(LIBURING REQUIRED IMPORTED_TARGET liburing)

# Not named bench_*, which ci/bench would run.
add_executable(peer_epoll_server epoll_server.c)
target_include_directories(peer_epoll_server PRIVATE ${PROJECT_SOURCE_DIR}/docs/examples)

clf_add_bench(io SOURCES main.c direct.c http.c LIBRARIES clearfiber PkgConfig::LIBURING)
add_dependencies(bench_io example_http_server peer_epoll_server)
target_compile_definitions(bench_io PRIVATE WRK="${WRK}"
    OUR_SERVER="$<TARGET_FILE:example_http_server>" EPOLL_SERVER="$<TARGET_FILE:peer_epoll_server>"
    DATA_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
clf_add_go_peer(io peer.go)
