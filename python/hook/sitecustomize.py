"""`gpusol run --profile` puts this file first on PYTHONPATH, so every Python of the job runs it at its start.

It loads tracer.py, takes its own folder off sys.path, and hands over to any other sitecustomize. Even
Python 2 must be able to read it.
"""

import os
import sys

# Python 2 empties a module that nothing refers to.
_this_module = sys.modules.pop("sitecustomize")
_folder = os.path.dirname(__file__)
sys.path[:] = [_path for _path in sys.path if _path != _folder]

try:
    # The name in brackets keeps these frames out of the places that gpusol names.
    with open(os.path.join(_folder, "tracer.py")) as _file:
        _code = compile(_file.read(), "<gpusol>", "exec")
    _tracer = sys.modules["_gpusol_tracer"] = type(sys)("_gpusol_tracer")
    exec(_code, _tracer.__dict__)
    _tracer.install(_folder)
except Exception:  # This Python is too old, or gpusol has ended.
    pass

# If there is no other, `site` takes the ImportError as it does in a job without one.
__import__("sitecustomize")
