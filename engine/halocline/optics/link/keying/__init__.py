"""UART, Manchester and Morse: plain on-off keying, each with its own grammar of chips."""
