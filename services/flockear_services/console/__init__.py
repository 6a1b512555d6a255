"""The pages for listening and correcting."""
