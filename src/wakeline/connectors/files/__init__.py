"""Files and folders, on this machine or in S3."""
