"""Runs labelled questions through the served graph, storing no runs and opening no reviews."""
