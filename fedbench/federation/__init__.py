"""The boundary between sites and the server: a site holds rows, the server holds none, and only messages cross.

Nothing here may import the pooled data or the partition, so the same code can run over any link.
"""
