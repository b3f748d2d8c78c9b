# The recordings are made on first use, beside these programs.
set(here ${CMAKE_CURRENT_BINARY_DIR})
add_library(templates_part OBJECT templates.cpp)
# The tests need only to see it run, and each kind takes a second to compile.
target_compile_definitions(templates_part PRIVATE KINDS=$<IF:$<BOOL:${BUILD_TESTING}>,1,16>)
add_library(templates_main OBJECT templates_main.c)
add_custom_command(OUTPUT small VERBATIM
    DEPENDS templates_part templates_main $<TARGET_OBJECTS:templates_part>
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:templates_part> part.o
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:templates_main> main.o
    COMMAND ${CMAKE_CXX_COMPILER} -o small main.o part.o part.o part.o
    COMMAND sh -c "rm -f *.data")

clf_add_bench(report SOURCES main.c ${here}/small)
add_dependencies(bench_report clearfiber_cli)
target_compile_definitions(bench_report PRIVATE CLEARFIBER="$<TARGET_FILE:clearfiber_cli>"
    RECORDINGS="${here}" RECORD="${CMAKE_CURRENT_SOURCE_DIR}/record")
find_program(PERFPARSER hotspot-perfparser PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libexec /usr/libexec)
if(PERFPARSER)
    target_compile_definitions(bench_report PRIVATE PERFPARSER="${PERFPARSER}")
endif()
