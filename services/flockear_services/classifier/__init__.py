"""The service that tags the sounds in each chunk."""
