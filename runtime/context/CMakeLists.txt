include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h CLF_HAVE_GLIBC)
if(NOT CLF_HAVE_GLIBC)
    message(STATUS "clearfiber: building without libclearfiber-context, which needs glibc")
    return()
endif()

# fcontext and ucontext are apart, so that a static link takes only the one that it uses.
set(compat_dir ${arch_dir}/${CLF_ARCH}/compat)
add_library(clearfiber_context_objects OBJECT
    ${compat_dir}/fcontext.S
    ${compat_dir}/start.S
    ${compat_dir}/ucontext.S
    fcontext.c
    originals.c
    ucontext.c)
target_link_libraries(clearfiber_context_objects PRIVATE clearfiber_internals)
# It goes into programs that have no sanitizer. Under LTO an archive would not list the names that
# must be found ahead of Boost's for a linker without the plugin.
target_compile_options(clearfiber_context_objects PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:-fasynchronous-unwind-tables;-fno-plt;-fno-sanitize=all;-fno-lto>")
set_target_properties(clearfiber_context_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_library(clearfiber_context STATIC $<TARGET_OBJECTS:clearfiber_context_objects>)
add_library(clearfiber_context_shared SHARED $<TARGET_OBJECTS:clearfiber_context_objects>)
add_library(clearfiber::context ALIAS clearfiber_context)
add_library(clearfiber::context_shared ALIAS clearfiber_context_shared)
foreach(library clearfiber_context clearfiber_context_shared)
    target_compile_options(${library} INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${consumer_flags}>")
    target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
target_link_options(clearfiber_context INTERFACE LINKER:--eh-frame-hdr)

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libclearfiber-context.map)
set_target_properties(clearfiber_context PROPERTIES
    OUTPUT_NAME clearfiber-context EXPORT_NAME context)
set_target_properties(clearfiber_context_shared PROPERTIES
    OUTPUT_NAME clearfiber-context EXPORT_NAME context_shared
    VERSION ${PROJECT_VERSION} SOVERSION 1 LINK_DEPENDS ${version_script})
# nodelete and now: as for libclearfiber. symbolic: its own names must mean its own functions.
target_link_options(clearfiber_context_shared PRIVATE -fno-sanitize=all
    LINKER:--version-script=${version_script} LINKER:-z,nodelete LINKER:-z,now
    LINKER:-Bsymbolic-functions)

if(NOT CLEARFIBER_INSTALL)
    if(NOT PROJECT_IS_TOP_LEVEL)
        set_target_properties(clearfiber_context_objects clearfiber_context
                              clearfiber_context_shared PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
    return()
endif()
list(JOIN consumer_flags " " CLF_PC_FLAGS)
configure_file(clearfiber-context.pc.in clearfiber-context.pc @ONLY)
install(TARGETS clearfiber_context clearfiber_context_shared EXPORT clearfiberTargets)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clearfiber-context.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
