target_sources(clearfiber_profiler PRIVATE
    callgrind.c
    check_json.c
    check_text.c
    columns.c
    diff_html.c
    diff_json.c
    diff_svg.c
    diff_text.c
    dot.c
    dump_json.c
    flame.c
    folded.c
    formats.c
    html.c
    html_data.c
    html_source.c
    html_timeline.c
    json.c
    listing.c
    output_file.c
    pprof.c
    report_json.c
    report_text.c
    source_text.c
    text_page.c
    trace_json.c
    trace_text.c
    trace_verdict.c
    trace_words.c)

# The HTML report's template, script and styles, as one C string. The scripts run in this order.
set(page_scripts
    profile.js
    hooks.js
    format.js
    state.js
    names.js
    colours.js
    choices.js
    header.js
    divider.js
    expression.js
    search.js
    times.js
    time_range.js
    activity.js
    timeline.js
    places.js
    zoom.js
    list.js
    table.js
    detail.js
    calls.js
    graph.js
    cursor.js
    pointer.js
    keys.js
    source.js
    noise.js
    change.js
    change_view.js
    main.js)
set(page_styles
    report.css
    timeline.css
    source.css
    change.css)
list(TRANSFORM page_scripts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/html/)
list(TRANSFORM page_styles PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/html/)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${generated}/html_page.h
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${generated}/html_page.h
            "-DSCRIPT_FILES=${page_scripts}" "-DSTYLE_FILES=${page_styles}"
            -P ${CMAKE_CURRENT_SOURCE_DIR}/html/embed.cmake
    DEPENDS html/embed.cmake html/page.html ${page_scripts} ${page_styles}
    VERBATIM)
add_custom_target(clearfiber_html_page DEPENDS ${generated}/html_page.h)
add_dependencies(clearfiber_profiler clearfiber_html_page)
target_include_directories(clearfiber_profiler PRIVATE ${generated})
