"""Columns that cannot move alone: telling a tie, searching a table, and moving them together."""
