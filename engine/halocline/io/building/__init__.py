"""From files to a recording, by format. `opening` imports only the module that it needs."""
