"""Runs CatBoost."""
