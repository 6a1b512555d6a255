"""The service that finds each cough's cage."""
