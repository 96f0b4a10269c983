"""Downloading, reading and splitting data. A module that defines ``READER`` reads one format."""
