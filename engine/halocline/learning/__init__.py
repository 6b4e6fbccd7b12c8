"""One trainer, weights with model cards, and the choice of device."""
