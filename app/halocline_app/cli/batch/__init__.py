"""`halocline batch`: one job over many recordings, here or on a Dask cluster."""
