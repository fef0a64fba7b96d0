"""Finding photos and moments of videos in a table."""
