target_sources(clearfiber_profiler PRIVATE
    callgrind.c
    check_json.c
    check_text.c
    diff_json.c
    diff_svg.c
    diff_text.c
    dot.c
    dump_json.c
    flame.c
    folded.c
    formats.c
    html.c
    json.c
    output_file.c
    phrase.c
    pprof.c
    report_json.c
    report_text.c)

# The HTML report's template, script and styles, as one C string.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${generated}/html_page.h
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${generated}/html_page.h
            -P ${CMAKE_CURRENT_SOURCE_DIR}/html/embed.cmake
    DEPENDS html/embed.cmake html/page.html html/report.css html/profile.js html/report.js
    VERBATIM)
add_custom_target(clearfiber_html_page DEPENDS ${generated}/html_page.h)
add_dependencies(clearfiber_profiler clearfiber_html_page)
target_include_directories(clearfiber_profiler PRIVATE ${generated})
