set(script_dir ${CMAKE_INSTALL_DATADIR}/clearfiber/gdb)
install(FILES clearfiber-gdb.py DESTINATION ${script_dir})
install(DIRECTORY clearfiber_gdb DESTINATION ${script_dir} PATTERN __pycache__ EXCLUDE)

# Makes a relative link to the script, for installing in `directory`.
function(make_hook name directory)
    cmake_path(ABSOLUTE_PATH directory BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH script ${directory}
         ${CMAKE_INSTALL_FULL_DATADIR}/clearfiber/gdb/clearfiber-gdb.py)
    file(CREATE_LINK ${script} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
endfunction()

# gdb looks for LIBRARY-gdb.py beside the library, and under its own directory. It trusts only the
# second unless told otherwise, so the system's prefix uses that.
set(beside ${CMAKE_INSTALL_LIBDIR})
cmake_path(ABSOLUTE_PATH beside BASE_DIRECTORY /usr OUTPUT_VARIABLE system_libraries)
set(trusted ${CMAKE_INSTALL_DATADIR}/gdb/auto-load${system_libraries})
make_hook(beside ${beside})
make_hook(trusted ${trusted})

# Chosen while installing, since `cmake --install --prefix` and CPack change the prefix.
install(CODE "
    set(hook beside)
    set(hook_dir [[${beside}]])
    if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
        set(hook trusted)
        set(hook_dir [[${trusted}]])
    endif()
    if(NOT IS_ABSOLUTE \"\${hook_dir}\")
        set(hook_dir \"\${CMAKE_INSTALL_PREFIX}/\${hook_dir}\")
    endif()
    file(INSTALL \"${CMAKE_CURRENT_BINARY_DIR}/\${hook}\" DESTINATION \"\${hook_dir}\"
         RENAME $<TARGET_FILE_NAME:clearfiber_shared>-gdb.py)")
