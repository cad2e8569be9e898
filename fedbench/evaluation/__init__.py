"""Metrics and decisions: functions of arrays."""
