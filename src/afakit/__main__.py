"""``python -m afakit`` is the ``afakit`` command."""

from afakit._cli.main import main

main()
