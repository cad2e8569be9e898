"""A real consortium: a coordinator and sites on machines of their own."""
