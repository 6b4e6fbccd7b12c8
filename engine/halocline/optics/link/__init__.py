"""What a transmitter sends: its modulation and framing."""
