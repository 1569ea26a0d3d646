"""A script that starts a Python bot which `python FILE` cannot: start_bot.py [--package FOLDER] FILE ...

A package's module is run as by `python -m`. The file's own folder is searched last, so that a bot
called random.py does not hide the standard module. This runs on the bot's own Python.
"""

import os
import runpy
import sys

if __name__ == "__main__":
    package = sys.argv[2] if sys.argv[1] == "--package" else None
    del sys.argv[: 3 if package else 1]
    sys.path.append(os.path.dirname(sys.argv[0]))
    if package:
        root = os.path.dirname(package)
        sys.path.insert(1, root)
        module = os.path.splitext(os.path.relpath(sys.argv[0], root))[0].replace(os.sep, ".")
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")
