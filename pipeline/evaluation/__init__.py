"""Sampling, confidence bounds and accuracy against labels."""
