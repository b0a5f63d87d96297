import io
import json
import sys
from typing import NamedTuple

import pytest

from bestpoint.cli.app import build


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    """Run `bestpoint ARGS` here, in the test's own folder. A lone argument is split at spaces."""
    monkeypatch.chdir(tmp_path)

    def run(*args, stdin=b""):
        args = args[0].split() if len(args) == 1 else args
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
        with pytest.raises(SystemExit) as ended:
            build()([str(arg) for arg in args], prog_name="bestpoint")
        out, err = capsysbinary.readouterr()
        return Result(ended.value.code, out.decode(errors="surrogateescape"), err.decode())

    return run
