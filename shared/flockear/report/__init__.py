"""The page that `analyze --report` writes, and the parts that every FlockEar page is made of."""
