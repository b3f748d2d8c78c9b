"""clearfiber in gdb. Nothing here writes to the process, or needs its debug info."""
