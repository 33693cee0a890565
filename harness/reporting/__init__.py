"""Render the report plugins' sections into report.html, tables/ and figures/."""
