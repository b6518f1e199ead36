"""Columns that cannot move alone.

``settling`` tells the story. In a ``sample`` of the rows it finds ``groups`` (dummies and angles),
``functions`` of one feature, and ``equations`` of several, and adds what the user has ``declared``.
Each tie becomes ``links`` that compute columns from others, and ``rules`` chain them into a move.
"""
