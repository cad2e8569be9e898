"""Result files to tables, figures and a page."""
