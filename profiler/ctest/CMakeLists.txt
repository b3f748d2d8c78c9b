# Included here for a parent project, as the installed package does for find_package.
include(${CMAKE_CURRENT_SOURCE_DIR}/clearfiberCheck.cmake)
if(CLEARFIBER_INSTALL)
    install(FILES clearfiberCheck.cmake run-check.sh DESTINATION ${CLF_PACKAGE_DIR})
endif()
