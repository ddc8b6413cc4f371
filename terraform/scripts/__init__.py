"""What `make deploy`, `make smoke` and `make destroy` run."""
