"""The list of what is out there: echoes in a ping, and ships in a bearing-time record."""
