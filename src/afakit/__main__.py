"""``python -m afakit`` is the ``afakit`` command."""

from afakit._cli.main import app

app(prog_name="afakit")
