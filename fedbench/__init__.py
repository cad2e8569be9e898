"""Federated against central intrusion detection, on your data."""
