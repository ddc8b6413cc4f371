"""The seams on Google Cloud. Only `dropload.places` imports these."""
