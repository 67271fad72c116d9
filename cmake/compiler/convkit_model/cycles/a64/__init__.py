"""Application cores, with no caches."""
