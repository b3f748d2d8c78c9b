add_executable(clearfiber_cli
    check_command.c
    diff_command.c
    dump_command.c
    main.c
    option_table.c
    option_values.c
    options.c
    record_command.c
    report_command.c
    subject.c
    trace_command.c)
set_target_properties(clearfiber_cli PROPERTIES OUTPUT_NAME clearfiber EXPORT_NAME cli)
target_compile_definitions(clearfiber_cli PRIVATE CLF_VERSION="${PROJECT_VERSION}")
target_link_libraries(clearfiber_cli PRIVATE clearfiber_profiler)
add_executable(clearfiber::cli ALIAS clearfiber_cli)

if(CLEARFIBER_INSTALL)
    install(TARGETS clearfiber_cli EXPORT clearfiberTargets)
    install(FILES completion.bash RENAME clearfiber
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()
if(TARGET clearfiber_context_shared) # for --fix-stacks
    add_dependencies(clearfiber_cli clearfiber_context_shared)
endif()
