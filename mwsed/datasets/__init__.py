"""Pinned downloads of public data sets, and their readers."""
