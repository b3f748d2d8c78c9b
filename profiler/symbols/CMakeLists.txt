target_sources(clearfiber_profiler PRIVATE
    cfi.c
    contexts.c
    debuginfod.c
    definition.c
    demangle.c
    die_name.c
    elf_file.c
    finder.c
    go_table.c
    kernel.c
    line_table.c
    machine.c
    module.c
    object.c
    perf_map.c
    plt.c
    replaced.c
    runtime.c
    scopes.c
    source_files.c
    symbolize.c
    table.c
    text.c
    truncation.c
    unnamed_type.c)

find_library(IBERTY_LIBRARY iberty REQUIRED)
target_link_libraries(clearfiber_profiler PRIVATE ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
