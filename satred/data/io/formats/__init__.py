"""One reader per file format, and the detection of a file's format."""
