"""`fedbench tune`: search one variant's settings on validation rows, then compare on test rows."""
