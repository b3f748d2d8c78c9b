find_program(WRK wrk REQUIRED)
pkg_check_modules(LIBURING REQUIRED IMPORTED_TARGET liburing)

# Not named bench_*, which ci/bench would run.
add_executable(peer_epoll_server epoll_server.c)
target_include_directories(peer_epoll_server PRIVATE ${PROJECT_SOURCE_DIR}/docs/examples)

# The example, linked as users link it.
add_executable(shared_http_server ${PROJECT_SOURCE_DIR}/docs/examples/http_server.c)
target_link_libraries(shared_http_server PRIVATE clearfiber_shared)

clf_add_bench(io SOURCES main.c direct.c http.c LIBRARIES clearfiber_shared PkgConfig::LIBURING)
add_dependencies(bench_io shared_http_server peer_epoll_server)
target_compile_definitions(bench_io PRIVATE WRK="${WRK}"
    OUR_SERVER="$<TARGET_FILE:shared_http_server>" EPOLL_SERVER="$<TARGET_FILE:peer_epoll_server>"
    DATA_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
clf_add_go_peer(io peer.go)
