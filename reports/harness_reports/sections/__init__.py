"""One module for each section. Its `build_blocks` yields the section's text, tables and figures."""
