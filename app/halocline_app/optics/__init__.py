"""The Optics tab: nine views, a refocused picture, and the bits that a light sends."""
