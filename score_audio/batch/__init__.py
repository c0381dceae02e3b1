"""Many jobs: the runner, its workers here or on a Dask cluster, and the manifests that `batch` reads."""
