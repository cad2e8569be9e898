"""The speed and quality gates, and the measurements behind docs/performance.md."""
