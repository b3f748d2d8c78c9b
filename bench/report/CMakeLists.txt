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
    COMMAND ${CMAKE_COMMAND} -E rm -f tiny.data tenth.data million.data huge.data)

clf_add_bench(report SOURCES main.c ${here}/small)
add_dependencies(bench_report clearfiber_cli)
target_compile_definitions(bench_report PRIVATE CLEARFIBER="$<TARGET_FILE:clearfiber_cli>"
    RECORDINGS="${here}" RECORD="${CMAKE_CURRENT_SOURCE_DIR}/record")

# No test runs this one, and it is slow to compile.
add_executable(documents EXCLUDE_FROM_ALL documents.cpp)
set_target_properties(documents PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${here} CXX_STANDARD 17)
add_custom_command(TARGET documents POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E rm -f documents.data documents_dwarf.data)
if(NOT BUILD_TESTING)
    add_dependencies(bench_report documents)
endif()

find_program(PERFPARSER hotspot-perfparser PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libexec /usr/libexec)
if(PERFPARSER)
    target_compile_definitions(bench_report PRIVATE PERFPARSER="${PERFPARSER}")
endif()
