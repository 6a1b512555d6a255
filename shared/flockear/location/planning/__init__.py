"""Where to hang microphones, and what to expect of them in a full house."""
