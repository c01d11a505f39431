"""Pictures and pages that let a person look at the data."""
