set(script_dir ${CMAKE_INSTALL_DATADIR}/clearfiber/gdb)
install(FILES clearfiber-gdb.py DESTINATION ${script_dir})
install(DIRECTORY clearfiber_gdb DESTINATION ${script_dir} PATTERN __pycache__ EXCLUDE)

# gdb looks for LIBRARY-gdb.py beside the library, and under its own directory. It trusts only the
# second unless told otherwise, so the system's prefix uses that.
set(hook_dir ${CMAKE_INSTALL_LIBDIR})
if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
    set(hook_dir ${CMAKE_INSTALL_DATADIR}/gdb/auto-load${CMAKE_INSTALL_FULL_LIBDIR})
endif()

# Relative, so that `cmake --install --prefix` may choose any prefix.
cmake_path(ABSOLUTE_PATH hook_dir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
file(RELATIVE_PATH script ${from} ${CMAKE_INSTALL_FULL_DATADIR}/clearfiber/gdb/clearfiber-gdb.py)
file(CREATE_LINK ${script} ${CMAKE_CURRENT_BINARY_DIR}/hook SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hook DESTINATION ${hook_dir}
        RENAME $<TARGET_FILE_NAME:clearfiber_shared>-gdb.py)
