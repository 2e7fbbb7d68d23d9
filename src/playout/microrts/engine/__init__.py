"""The game of microRTS: its data, its compiled rules and the state that Python users see."""
