"""Messages to phones and mailboxes: what is said, where it goes, and how it gets there at least once."""
