"""The published decoders: a CNN-BiLSTM, and nonlinear correlation as its baseline."""
