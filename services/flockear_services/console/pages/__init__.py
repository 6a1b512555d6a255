"""One module for each part of the console. Each has a Flask blueprint, `pages`."""
