"""A script that starts a Python bot which `python FILE` cannot.

    start_bot.py [--package FOLDER] [--project FOLDER] FILE ...

A package's module is run as by `python -m`. The file's own folder and the project's are searched last, so
that a bot called random.py does not hide the standard module. This runs on the bot's own Python.
"""

import os
import runpy
import sys

if __name__ == "__main__":
    del sys.argv[0]
    options = {}
    while sys.argv[0] in ("--package", "--project"):
        options[sys.argv[0]] = sys.argv[1]
        del sys.argv[:2]
    sys.path.append(os.path.dirname(sys.argv[0]))
    if "--project" in options:
        sys.path.append(options["--project"])
    if "--package" in options:
        root = os.path.dirname(options["--package"])
        sys.path.insert(1, root)
        module = os.path.splitext(os.path.relpath(sys.argv[0], root))[0].replace(os.sep, ".")
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")
