clf_add_test(observe_walk SOURCES walk_test.c shapes.c without_cfi.S
             LIBRARIES clearfiber clearfiber_internals test_support ${CMAKE_DL_LIBS} LABELS unit)
set(without_frame_pointers -O2 -fomit-frame-pointer -fexceptions)
set_source_files_properties(shapes.c plugin.c PROPERTIES COMPILE_OPTIONS "${without_frame_pointers}")

# add_walk_plugin(SIZE FRAME_SIZE)
function(add_walk_plugin size frame_size)
    add_library(walk_plugin_${size} MODULE plugin.c)
    target_compile_definitions(walk_plugin_${size} PRIVATE FRAME_SIZE=${frame_size})
    target_link_options(walk_plugin_${size} PRIVATE LINKER:--build-id)
    set_property(TARGET walk_plugin_${size} PROPERTY LINK_LIBRARIES "") # those are for programs
    add_dependencies(test_observe_walk walk_plugin_${size})
endfunction()

add_walk_plugin(small 256)
add_walk_plugin(large 320)
target_compile_definitions(test_observe_walk PRIVATE
    SMALL_PLUGIN="$<TARGET_FILE:walk_plugin_small>" LARGE_PLUGIN="$<TARGET_FILE:walk_plugin_large>"
    KEEPS_FRAME_POINTERS=$<BOOL:${CLEARFIBER_FRAME_POINTERS}>)

if(CMAKE_CROSSCOMPILING OR NOT CLEARFIBER_PROFILER OR NOT TARGET clearfiber_intercept_shared)
    return()
endif()
pkg_check_modules(CURL QUIET IMPORTED_TARGET libcurl)
if(NOT CURL_FOUND)
    clf_register_test(observe_curl COMMAND sh -c "echo 'Skipped: it needs libcurl' && exit 77")
    return()
endif()
add_executable(curl_scene curl_scene.c)
target_link_libraries(curl_scene PRIVATE clearfiber_intercept_shared test_support PkgConfig::CURL)
clf_register_test(observe_curl COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/curl_test.py
    $<TARGET_FILE:curl_scene> $<TARGET_FILE:clearfiber_cli>
    ${PROJECT_SOURCE_DIR}/profiler/gdb/clearfiber-gdb.py)
