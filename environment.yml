# The environment of ./run, with conda: the same pins, and torch's CPU build from conda-forge.
name: afakit
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pytorch-cpu=2.13.0
  - pip
  - pip:
      - --requirement requirements.txt
      - --editable .
