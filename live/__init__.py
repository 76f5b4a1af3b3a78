"""Tests that a user with a key runs against the real service. Not part of the package. See docs/live.md."""
