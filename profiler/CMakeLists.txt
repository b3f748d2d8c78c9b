find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET zlib libzstd liblzma)

# Everything but the command line, so that tests can link it.
add_library(clearfiber_profiler STATIC
    base/error.c
    base/intern.c
    base/memory.c
    check/check.c
    check/diagnose.c
    check/evidence.c
    check/recovery.c
    check/remedy.c
    input/perf_header.c
    input/perf_script.c
    input/reader.c
    input/stream.c
    output/check_json.c
    output/check_text.c
    output/escape.c
    output/callgrind.c
    output/diff_output.c
    output/dot.c
    output/flame.c
    output/folded.c
    output/phrase.c
    output/pprof.c
    output/report_json.c
    output/report_text.c
    profile/calls.c
    profile/diff.c
    profile/paths.c
    profile/filter.c
    profile/namesakes.c
    profile/notes.c
    profile/profile.c
    profile/tree.c
    profile/view.c
    symbols/cfi.c
    symbols/machine.c
    symbols/object.c)

# perf.data
target_sources(clearfiber_profiler PRIVATE input/perf_data.c
    input/perf/event_names.c
    input/perf/events.c
    input/perf/features.c
    input/perf/kernel.c
    input/perf/layout.c
    input/perf/order.c
    input/perf/records.c
    input/perf/samples.c
    input/perf/tasks.c
    input/perf/zstd.c)

# The other inputs
target_sources(clearfiber_profiler PRIVATE input/folded_stacks.c input/gperftools.c input/lines.c
    input/other.c input/pprof.c input/script_line.c input/script_text.c)

# The HTML report
set(page ${CMAKE_CURRENT_BINARY_DIR}/generated/html_page.h)
add_custom_command(OUTPUT ${page}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -P ${CMAKE_CURRENT_SOURCE_DIR}/output/html/embed.cmake
    DEPENDS output/html/embed.cmake output/html/page.html output/html/report.css
            output/html/profile.js output/html/report.js
    VERBATIM)
target_sources(clearfiber_profiler PRIVATE output/html.c ${page})
target_include_directories(clearfiber_profiler PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# Unwinding
target_sources(clearfiber_profiler PRIVATE
    symbols/site.c
    unwind/aarch64.c
    unwind/chain.c
    unwind/examine.c
    unwind/expression.c
    unwind/places.c
    unwind/rule.c
    unwind/space.c
    unwind/unwinder.c
    unwind/walk.c
    unwind/x86_64.c)

# Names
target_sources(clearfiber_profiler PRIVATE
    symbols/debuginfod.c
    symbols/demangle.c
    symbols/die_name.c
    symbols/elf_file.c
    symbols/finder.c
    symbols/kernel.c
    symbols/line_table.c
    symbols/module.c
    symbols/perf_map.c
    symbols/plt.c
    symbols/scopes.c
    symbols/symbolize.c
    symbols/table.c
    symbols/text.c)
find_library(IBERTY_LIBRARY iberty REQUIRED)
target_link_libraries(clearfiber_profiler PRIVATE ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})

target_include_directories(clearfiber_profiler PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
    PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(clearfiber_profiler PUBLIC PkgConfig::ELFUTILS 
    PRIVATE PkgConfig::JANSSON PkgConfig::COMPRESSION m)

add_executable(clearfiber_cli
    cli/analysis.c
    cli/check_command.c
    cli/check_options.c
    cli/load.c
    cli/main.c
    cli/output_file.c
    cli/process.c
    cli/record.c
    cli/record_command.c
    cli/diff_command.c
    cli/report_command.c
    cli/report_options.c
    cli/scratch.c)

# The dump, which shares its census with the library's clf_dump.
set(observe ${PROJECT_SOURCE_DIR}/runtime/observe)
target_sources(clearfiber_cli PRIVATE cli/dump_command.c
    dump/clock.c
    dump/core.c
    dump/dump.c
    dump/live.c
    dump/objects.c
    dump/pause.c
    dump/signal_frame.c
    dump/snapshot.c
    dump/stacks.c
    dump/target.c
    output/dump_json.c
    ${observe}/dump/address_map.c
    ${observe}/dump/census.c
    ${observe}/dump/census_groups.c
    ${observe}/dump/census_text.c
    ${observe}/dump/census_waits.c)
target_include_directories(clearfiber_cli PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
find_package(Threads REQUIRED)
target_link_libraries(clearfiber_cli PRIVATE PkgConfig::JANSSON Threads::Threads)

set_target_properties(clearfiber_cli PROPERTIES OUTPUT_NAME clearfiber EXPORT_NAME cli)
target_compile_definitions(clearfiber_cli PRIVATE CLF_VERSION="${PROJECT_VERSION}")
target_link_libraries(clearfiber_cli PRIVATE clearfiber_profiler)
add_executable(clearfiber::cli ALIAS clearfiber_cli)

if(CLEARFIBER_INSTALL)
    install(TARGETS clearfiber_cli EXPORT clearfiberTargets)
    install(FILES cli/completion.bash RENAME clearfiber
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()
