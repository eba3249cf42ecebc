"""What people see of a fit: summaries, figures, component tables and the report."""
