"""`gpusol run --profile` puts this file first on PYTHONPATH, so every Python of the job runs it at its start.

It loads the files beside it, takes its own folder off sys.path, and hands over to any other sitecustomize.
Even Python 2 must be able to read it.
"""

import os
import sys

# Python 2 empties a module that nothing refers to.
_this_module = sys.modules.pop("sitecustomize")
_folder = os.path.dirname(__file__)
sys.path[:] = [_path for _path in sys.path if _path != _folder]

try:
    for _name in ("_gpusol_control", "_gpusol_recording", "_gpusol_tracer"):
        _module = sys.modules[_name] = type(sys)(_name)
        _module.__file__ = os.path.join(_folder, _name + ".py")
        with open(_module.__file__) as _file:
            # The name in brackets keeps these frames out of the places that gpusol names.
            exec(compile(_file.read(), "<gpusol>", "exec"), _module.__dict__)
    _module.install()
except Exception:  # This Python is too old, or gpusol has ended.
    pass

# If there is no other, `site` takes the ImportError as it does in a job without one.
__import__("sitecustomize")
