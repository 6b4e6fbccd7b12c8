"""The OAWRS tab: images from a line array, conventional beside deconvolved."""
