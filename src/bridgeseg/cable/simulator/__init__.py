"""A seeded simulator of a climbing robot and its cable, with exact truth."""
