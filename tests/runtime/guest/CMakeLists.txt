# The library in someone else's process: in plug-ins, and beside other C++ runtimes and unwinders.
if(CMAKE_CROSSCOMPILING)
    return()
endif()
set(hidden_runtime -static-libstdc++ LINKER:--exclude-libs,ALL)

clf_add_test(guest_plugin SOURCES plugin_test.c LIBRARIES test_support LABELS tools)

# add_plugin(NAME SOURCE LIBRARY): the test gets its path as the macro NAME.
function(add_plugin name source library)
    string(TOLOWER guest_${name} target)
    add_library(${target} MODULE ${source})
    target_link_libraries(${target} PRIVATE ${library})
    target_compile_definitions(test_guest_plugin PRIVATE ${name}="$<TARGET_FILE:${target}>")
    add_dependencies(test_guest_plugin ${target})
endfunction()

add_plugin(STATIC_PLUGIN plugin.c clearfiber)
add_plugin(LARGE_TLS_PLUGIN plugin.c clearfiber_shared)
target_compile_definitions(guest_large_tls_plugin PRIVATE OWN_TLS=65536)
add_plugin(SHARED_CXX_PLUGIN handlers.cc clearfiber_shared)
add_plugin(HIDDEN_CXX_PLUGIN handlers.cc clearfiber_shared)
target_link_options(guest_hidden_cxx_plugin PRIVATE ${hidden_runtime})

add_executable(test_guest_hidden_runtime handlers.cc)
target_compile_definitions(test_guest_hidden_runtime PRIVATE IS_PROGRAM)
target_link_libraries(test_guest_hidden_runtime PRIVATE clearfiber_shared)
target_link_options(test_guest_hidden_runtime PRIVATE ${hidden_runtime})
clf_register_test(guest_hidden_runtime COMMAND test_guest_hidden_runtime LABELS tools)

# libunwind has an unwind.h of its own, which declares less than the compiler's.
find_path(CLF_LIBUNWIND_HEADERS libunwind-common.h)
if(EXISTS ${CLF_LIBUNWIND_HEADERS}/unwind.h)
    configure_file(${CLF_LIBUNWIND_HEADERS}/unwind.h libunwind/unwind.h COPYONLY)
    set(users coro/unwind.c stack/trace.c observe/watchdog/capture.c)
    list(TRANSFORM users PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
    add_library(guest_other_unwind_h OBJECT ${users})
    target_include_directories(guest_other_unwind_h SYSTEM PRIVATE
                               ${CMAKE_CURRENT_BINARY_DIR}/libunwind)
    target_link_libraries(guest_other_unwind_h PRIVATE clearfiber_internals)
    set_target_properties(guest_other_unwind_h PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
