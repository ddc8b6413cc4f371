"""The seams on one machine. Only `dropload.places` imports these."""
