"""Loads clearfiber's commands into gdb: `source` this file, then see `help fiber`."""

import os
import sys

# Auto-loading comes here by a symbolic link, and perhaps more than once.
if "clearfiber_gdb" not in sys.modules:
    sys.path.append(os.path.dirname(os.path.realpath(__file__)))
    import clearfiber_gdb.commands
    clearfiber_gdb.commands.install()
