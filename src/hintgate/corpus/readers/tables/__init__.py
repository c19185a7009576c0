"""Turns a grid of cells, from any format, into rows that stand alone."""
