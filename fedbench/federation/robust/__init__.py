"""Strategies that withstand hostile clients."""
