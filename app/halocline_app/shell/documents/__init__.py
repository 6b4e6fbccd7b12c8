"""Opening, saving and recovering, and the lists of a project's work and a batch's results."""
