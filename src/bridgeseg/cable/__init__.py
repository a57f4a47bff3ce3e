"""Stay cables: from a climbing robot's videos to a defect map of the sheath."""
