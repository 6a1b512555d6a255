"""Everything in FlockEar that talks to the outside: terminals, devices, Kafka, Redis and browsers."""
