"""Where the tasks are done: on local workers, or on a Dask cluster."""
