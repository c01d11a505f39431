"""Joining several players' views of one match."""
