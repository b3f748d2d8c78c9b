install(FILES clearfiber.7 DESTINATION ${CMAKE_INSTALL_MANDIR}/man7)
if(CLEARFIBER_PROFILER)
    install(FILES clearfiber.1 clearfiber-check.1 clearfiber-diff.1 clearfiber-dump.1
                  clearfiber-record.1 clearfiber-report.1 clearfiber-trace.1
            DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
