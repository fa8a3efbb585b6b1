"""Runs an example, and has it killed just before or after one operation of the store."""

import os
import runpy
import signal
import sys

import vendostore

when, operation, *sys.argv = sys.argv[1:]
domain, name = operation.split(".")
kind = type(getattr(vendostore.open(subject="set-up"), domain))
original = getattr(kind, name)


def die(*arguments, **options):
    if when == "after":
        original(*arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)


setattr(kind, name, die)
runpy.run_path(sys.argv[0], run_name="__main__")
