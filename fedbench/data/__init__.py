"""From files to arrays: reading, known layouts, synthetic stand-ins and preparation."""
