"""Simulation studies, and the planning of sample sizes."""
