"""The rig's geometry, and aligning and refocusing its views."""
