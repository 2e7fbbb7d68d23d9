"""Files: microRTS's own, and ours."""
