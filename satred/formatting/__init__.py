"""Formatting of messages, tables and figures. Users' text is escaped in every output format."""
