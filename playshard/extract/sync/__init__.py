"""Joining several players' recordings of one match into one recording on one clock."""
