"""The HTTP server of `citebatch serve`. It parses requests, calls `application.serving` and encodes the results."""
