# Writes the listing from which the tracer learns where the assembly's instructions begin.
execute_process(COMMAND ${OBJDUMP} -d --no-show-raw-insn ${OBJECTS}
                OUTPUT_FILE ${LISTING} COMMAND_ERROR_IS_FATAL ANY)
