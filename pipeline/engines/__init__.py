"""The implementations of `pipeline.domain.engine.Engine`."""
