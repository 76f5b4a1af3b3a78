"""The Claude engine: the only code that knows the wire format."""
