"""The one photo reader and the one video reader."""
