"""Keeps the bytecode of what Ansible ships. Compiling it for every task would be most of a task under emulation."""

import _imp
import hashlib
import marshal
import os
import zipimport

compile_source = zipimport._compile_source


def compile_once(path, source):
    kept = f"/var/tmp/bytecode-{os.getuid()}-{hashlib.md5(source).hexdigest()}"
    try:
        with open(kept, "rb") as file:
            code = marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        code = compile_source(path, source)
        with open(kept, "wb") as file:
            file.write(marshal.dumps(code))
    _imp._fix_co_filename(code, path)
    return code


zipimport._compile_source = compile_once
