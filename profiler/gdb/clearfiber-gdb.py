"""Loads clearfiber's commands into gdb: `source` this file, then see `help fiber`."""

import os
import sys

# Auto-loading comes here by a symbolic link, and perhaps more than once.
if "clearfiber_gdb" not in sys.modules:
    sys.path.append(os.path.dirname(os.path.realpath(__file__)))
    # Root would leave compiled files where the package manager does not expect them.
    was_unwritten, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    import clearfiber_gdb.commands
    sys.dont_write_bytecode = was_unwritten
    clearfiber_gdb.commands.install()
