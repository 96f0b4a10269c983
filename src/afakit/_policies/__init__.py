"""Acquisition methods. A module that defines ``POLICY`` can be chosen by its name."""
