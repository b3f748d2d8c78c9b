# Read by CPack for each generator. With DESTDIR, the install rules see the true prefix.
if(CPACK_GENERATOR STREQUAL DEB)
    set(CPACK_SET_DESTDIR ON)
    set(CPACK_INSTALL_PREFIX /usr)
    set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/prepare.cmake")
endif()
