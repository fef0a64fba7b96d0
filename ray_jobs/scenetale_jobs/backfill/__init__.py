"""Captions a library into a table. `job.Backfill` is the way in."""
