"""Asking agents for their moves in many games at once."""
