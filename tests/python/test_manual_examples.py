"""The manual's Python examples. Those that begin with `import tare` are whole, and are run."""

import ast

from manual import each_example


@each_example("python")
def test_python(code, request, tmp_path):
    compile(code, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if code.startswith("import tare\n"):
        request.getfixturevalue("from_wheel").python(code, cwd=tmp_path)
