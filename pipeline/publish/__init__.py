"""Tables, handoff and reports, published whole or not at all."""
